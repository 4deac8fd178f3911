import { existsSync } from 'node:fs'
import { mkdir, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { findDependencies, linkDependencies } from './dependencies.ts'
import { removeAll } from './folders.ts'
import { entriesOf, type Git, openGit } from './git.ts'
import { keepFiles, restoreKeptFiles } from './kept-files.ts'
import { contains, realPathOf } from './paths.ts'
import { commitContent, type RepositorySnapshot, snapshotOf } from './repository.ts'
import {
  changesIn,
  changeTimeOf,
  isCache,
  isInstall,
  leftOffAmong,
  revertChanges,
  stageChanges,
} from './worktree-changes.ts'
import { type RescueTarget, type WorktreeNote, writeNote } from './worktree-note.ts'
import { halfMadeRegistrations, register, unregister } from './worktree-registration.ts'

/** The user's checkout, as the worktrees of one run need it. */
export interface WorktreeSource {
  /** The state folder. */
  home: string
  runId: string
  workspace: string
  top: string
  /** The workspace's path from `top`. */
  prefix: string
  dependencies: string[]
}

export async function worktreeSource(
  home: string,
  workspace: string,
  runId: string,
): Promise<WorktreeSource> {
  const places = await (await openGit(workspace))(['rev-parse', '--show-toplevel', '--show-prefix'])
  const [top = '', prefix = ''] = places.split('\n')
  return { home, runId, workspace, top, prefix, dependencies: await findDependencies(top) }
}

/** A git worktree's folder, on no branch. Its note is kept such that a crash at any point can be cleared up. */
export class WorktreeFolder {
  readonly #home: string
  #note: WorktreeNote
  #linkedAt = ''
  /** A step has installed packages here, as far as the last commit could tell. */
  hasInstalls = false
  /** A check seemed to change nothing, so git has not been asked since. */
  isRevertDue = false

  constructor(home: string, note: WorktreeNote) {
    this.#home = home
    this.#note = note
  }

  /** A failure leaves nothing behind. */
  static async make(source: WorktreeSource, folder: string, commit: string): Promise<WorktreeFolder> {
    const { home, workspace, runId, top } = source
    if (existsSync(folder)) throw new Error(`${folder} exists already`)
    const made = new WorktreeFolder(home, { workspace, folder, runId, gitDir: '', base: commit })
    try {
      await made.#update({})
      await made.#update({ gitDir: await register(await openGit(workspace, { runId }), folder, commit) })
      // A separate step, because a repository's config can define filters that only its worktrees see.
      const git = await made.git()
      await git(['reset', '--hard', '--quiet', commit])
      const linked = linkDependencies(top, folder, source.dependencies)
      await made.#update({ linked, dependencies: linked.map((path) => join(top, path)) })
      made.#linkedAt = made.#linkTimes()
      return made
    } catch (error) {
      await made.remove().catch(() => {})
      throw error
    }
  }

  get path(): string {
    return this.#note.folder
  }

  /** The commit that is checked out. */
  get head(): string {
    return this.#note.base
  }

  /** git, for one task in this worktree. */
  git(): Promise<Git> {
    const { workspace, folder, gitDir, runId } = this.#note
    // A child may have changed or deleted the worktree's .git file, so git is told both places.
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_OPTIONAL_LOCKS: '1' }
    return openGit(folder, { workspace, runId, env })
  }

  /** The place in the worktree that matches the workspace. */
  async enter({ prefix }: WorktreeSource): Promise<string> {
    const cwd = realPathOf(resolve(this.path, prefix))
    if (!contains(this.path, cwd)) throw new Error(`${prefix} is a link that leaves the repository`)
    await mkdir(cwd, { recursive: true })
    return cwd
  }

  /** Brings back earlier work that a plain checkout lacks: what was kept, and what a sparse checkout leaves out. */
  async restoreWork(startedAt: string): Promise<void> {
    if (startedAt !== this.head && existsSync(join(this.#note.gitDir, 'info/sparse-checkout'))) {
      const git = await this.git()
      const diff = ['diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', startedAt, this.head]
      const missing = entriesOf(await git(diff)).filter((path) => !existsSync(join(this.path, path)))
      const input = missing.join('\0')
      await git(['update-index', '--no-skip-worktree', '-z', '--stdin'], { input })
      await git(['checkout-index', '-u', '-z', '--stdin'], { input })
    }
    if (!(await restoreKeptFiles(this.#home, this.path))) return
    const git = await this.git()
    await this.#update({ leftOff: await leftOffAmong(git, this.path, await changesIn(git, this.#note)) })
  }

  /** Says where uncommitted changes go if this process dies. With no target, they are dropped. */
  rescueTo(rescue: RescueTarget | undefined): Promise<void> {
    return this.#update({ rescue })
  }

  /** Commits what was changed, on top of any commits that a child made. Call it once the child's processes are gone. */
  async commit(message: string): Promise<RepositorySnapshot> {
    for (const lock of ['index.lock', 'HEAD.lock']) await rm(join(this.#note.gitDir, lock), { force: true })
    const git = await this.git()
    const changes = await changesIn(git, this.#note)
    this.hasInstalls = changes.some(isInstall) || this.#linkTimes() !== this.#linkedAt
    const leftOff = await stageChanges(git, this.path, changes)
    const [content, head] = await Promise.all([
      git(['write-tree']),
      snapshotOf(git, 'HEAD').catch(() => snapshotOf(git, this.head)),
    ])
    const made = content === head.content ? head : await commitContent(git, content, [head.commit], message)
    if (made.commit !== this.head) await git(['update-ref', '--no-deref', 'HEAD', made.commit])
    for (const path of await filledSubmodules(git, this.path))
      leftOff.push({ path, reason: 'inside a submodule' })
    await this.#update({ base: made.commit, leftOff })
    return made
  }

  /**
   * Takes back what was changed since the last commit. Caches stay, unless `all` is set. Rejects if a command has
   * staged or committed something, and the folder must then be made again.
   */
  async revert({ all = false } = {}): Promise<void> {
    const git = await this.git()
    await git(['diff-index', '--cached', '--quiet', this.head, '--'])
    const kept = this.#note.leftOff ?? []
    const changes = (await changesIn(git, this.#note)).filter(
      (change) => (all || !isCache(change)) && !kept.some(({ path }) => contains(path, change.path)),
    )
    await revertChanges(git, this.path, changes)
    this.isRevertDue = false
  }

  /** Whether this absolute path lies in a folder that was linked or set up, whose content is no step's work. */
  isProvided(path: string): boolean {
    const { linked = [], leftBySetup = {} } = this.#note
    return [...linked, ...Object.keys(leftBySetup)].some((name) => contains(join(this.path, name), path))
  }

  /** Takes all that has changed so far for the doing of `setup`, which goes on no branch. */
  async markSetUp(): Promise<void> {
    const changes = await changesIn(await this.git(), this.#note)
    const times = changes.map(({ path }) => [path, changeTimeOf(this.path, path)] as const)
    await this.#update({ leftBySetup: Object.fromEntries(times) })
  }

  /** Rejects if that would overwrite something that is not committed. */
  async checkOut(commit: string): Promise<void> {
    if (commit === this.head) return
    const git = await this.git()
    await git(['checkout', '--quiet', '--detach', '--no-overwrite-ignore', commit])
    await this.#update({ base: commit })
  }

  /** Clears the folder of all but its commit's files, and gives it another path. Returns what the operator should be told. */
  async handOver(folder: string): Promise<string | undefined> {
    const kept = await keepFiles(this.#home, this.path, this.#note.leftOff ?? [])
    await this.#update({ leftOff: [] })
    await this.revert({ all: true })
    const old = this.path
    await writeNote({ ...this.#note, folder })
    await rename(old, folder)
    this.#note = { ...this.#note, folder }
    await writeFile(join(this.#note.gitDir, 'gitdir'), `${join(folder, '.git')}\n`)
    await rm(`${old}.json`)
    return kept
  }

  /** Removes it all, and keeps what the last commit could not hold. Returns what the operator should be told. */
  async remove(): Promise<string | undefined> {
    const { workspace, folder, gitDir, leftOff = [], rescue } = this.#note
    if (rescue) await this.rescueTo(undefined)
    const kept = existsSync(folder) ? await keepFiles(this.#home, folder, leftOff) : undefined
    for (const path of gitDir ? [gitDir] : await halfMadeRegistrations(workspace, folder))
      await unregister(path)
    for (const path of [folder, `${folder}.tmp`, `${folder}.json`]) await removeAll(path)
    // Most often it still holds other worktrees.
    await rmdir(dirname(folder)).catch(() => {})
    return kept
  }

  #linkTimes(): string {
    return (this.#note.linked ?? []).map((path) => changeTimeOf(this.path, path)).join()
  }

  #update(change: Partial<WorktreeNote>): Promise<void> {
    return writeNote((this.#note = { ...this.#note, ...change }))
  }
}

/** A commit holds only a commit id for a submodule, and not what was put in its folder. */
async function filledSubmodules(git: Git, folder: string): Promise<string[]> {
  const filled = []
  for (const [, path = ''] of (await git(['ls-files', '-z', '--stage'])).matchAll(
    /(?:^|\0)160000 .*?\t([^\0]*)/g,
  ))
    if ((await readdir(join(folder, path)).catch(() => [])).length > 0) filled.push(`${path}/`)
  return filled
}
