import { basename, dirname, join, sep } from 'node:path'
import { userHome } from '../config/places.ts'
import type { Env } from '../config/settings.ts'
import { isFile } from '../process/command-words.ts'
import { contains, nameIn, realPathOf, repositoryRoot } from '../workspace/paths.ts'
import { credentialFiles, isSecret, PROTECTED_FOLDERS } from '../workspace/secrets.ts'
import { linkedDependencies } from '../workspace/worktree-note.ts'
import type { SandboxCache } from './cache.ts'
import { configRules, gitConfigRule, repositoryRules } from './git-rules.ts'
import { hide, hostRules } from './host-rules.ts'
import { kernelFile } from './kernel-file.ts'
import type { Rule } from './rules.ts'
import type { Survey } from './survey/surveyor.ts'
import { surveyArea } from './survey/thread.ts'

export interface Site {
  /** The agent's workspace. */
  root: string
  /** The operator's workspace, which differs from `root` for an agent in a worktree. */
  origin: string
  writable: boolean
  env: Env
  /** Fanfold's state and config folders. */
  ownFolders: readonly string[]
  cache: SandboxCache
}

/** What a command at this site would meet, as the files are now. */
export interface SiteSurvey extends Survey {
  home: string
  ownFolders: string[]
  repository: string | undefined
  /** The folders of the user's checkout that a worktree links to. */
  dependencies: string[]
}

export async function surveySite({ root, env, ...site }: Site): Promise<SiteSurvey> {
  const home = realPathOf(userHome(env))
  const ownFolders = site.ownFolders.map(realPathOf).filter((folder) => folder !== root)
  // git needs the whole working tree. But a repository of dot files must not open up the home folder.
  const found = repositoryRoot(root)
  const repository = found && (found === root || !contains(found, home)) ? found : undefined
  const surveyOf = (top: string) => surveyArea({ top, workspace: root, home, skipped: ownFolders })
  const survey = await surveyOf(repository ?? root)
  // Only in Fanfold's own folders is the note beside a worktree sure to be Fanfold's.
  const isOurs = repository && ownFolders.some((folder) => contains(folder, dirname(repository)))
  const dependencies = isOurs ? linkedDependencies(repository) : []
  for (const folder of dependencies.filter((path) => basename(path) !== 'node_modules')) {
    const { secretFiles, secretFolders, protectedPaths } = await surveyOf(folder)
    survey.secretFiles.push(...secretFiles)
    survey.secretFolders.push(...secretFolders)
    survey.protectedPaths.push(...protectedPaths)
  }
  const isUncovered = (path: string) =>
    contains(repository ?? root, path) &&
    ![...survey.secretFiles, ...survey.secretFolders, ...ownFolders].some((hidden) => contains(hidden, path))
  survey.secretFiles.push(...credentialFiles(env).map(realPathOf).filter(isFile).filter(isUncovered))
  return { ...survey, home, ownFolders, repository, dependencies }
}

/** The rules for one command. */
export async function planRules(site: Site, survey: SiteSurvey, scratch: string): Promise<Rule[]> {
  const { root, writable, env, cache } = site
  const { home, ownFolders, repository, dependencies, secretFiles, secretFolders, protectedPaths } = survey
  const top = repository ?? root
  const host = hostRules(env, [top, repositoryRoot(site.origin) ?? site.origin])
  const shown = host.filter(({ access }) => access === 'read').map(({ path }) => path)
  const guards: Rule[] = [
    ...[...protectedPaths, ...linkTargets(root)].map((path): Rule => ({ path, access: 'read' })),
    ...(repository ? await repositoryRules(repository, secretFiles, scratch, cache) : []),
    ...(await Promise.all(protectedPaths.map((path) => configRules(path, scratch)))).flat(),
    ...hide('hide-folder', [...secretFolders, ...ownFolders]),
    ...hide('hide-file', [...secretFiles, ...socketsIn([top, ...shown, ...dependencies])]),
  ]
  const rules: Rule[] = [
    ...host.filter(({ access, path }) => (access !== 'read' && path !== home) || !contains(top, path)),
    ...[top, ...dependencies].map((path): Rule => ({ path, access: 'read' })),
    { path: root, access: writable ? 'write' : 'read' },
    ...(writable ? pins(root, guards) : []),
    ...guards,
    // Where the workspace is the home folder, its toolchains lie in the dot folders that were just hidden.
    ...host.filter(
      ({ access, path }) => access === 'read' && secretFolders.some((folder) => contains(folder, path)),
    ),
    ...(contains(top, home) ? [] : await gitConfigRule(join(home, '.gitconfig'), scratch)),
  ]
  const lastForEachPath = new Map(rules.map((rule) => [rule.path, rule]))
  return [...lastForEachPath.values()].sort((a, b) => a.path.split(sep).length - b.path.split(sep).length)
}

/** Where `.claude` and its like lead, if they are links to elsewhere in the workspace. */
function linkTargets(root: string): string[] {
  return PROTECTED_FOLDERS.map((name) => join(root, name)).flatMap((path) => {
    const target = realPathOf(path)
    return target !== path && contains(root, target) && !isSecret(`${nameIn(root, target)}/`) ? [target] : []
  })
}

/** A folder with a rule of its own cannot be renamed, so what it guards cannot be moved out of the next survey's sight. */
function pins(root: string, guards: readonly Rule[]): Rule[] {
  const guarded = new Set(guards.map(({ path }) => path))
  const folders = [...guarded]
    .filter((path) => contains(root, path))
    .flatMap((path) => {
      const above = []
      for (let folder = dirname(path); folder.length > root.length; folder = dirname(folder))
        above.push(folder)
      // A pin is writable, so none may lie in a guarded folder.
      return above.slice(above.findLastIndex((folder) => guarded.has(folder)) + 1)
    })
  return [...new Set(folders)].map((path) => ({ path, access: 'write' }))
}

/** The Unix sockets that are open in any of `folders`. */
function socketsIn(folders: readonly string[]): string[] {
  const table = kernelFile('net/unix')
  const paths = new Set([...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].flatMap(([, path]) => path ?? []))
  return [...paths].filter((path) => folders.some((folder) => contains(folder, path)))
}
