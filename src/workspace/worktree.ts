import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile, realpath, rename, rm, rmdir, writeFile } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { FanfoldError, messageOf } from '../errors.ts'
import { git, gitLine } from './git.ts'
import { contains, realPathOf } from './paths.ts'
import { type Checkout, saveToBranch } from './worktree-branch.ts'

export interface Worktree {
  /** Where the child works: the place in the worktree that matches the workspace. */
  cwd: string
  /** The workspace had changes that the worktree does not have. */
  dirty: boolean
  /** Commits any change to a branch and gives its name, then removes the folder. An unchanged worktree leaves nothing. */
  finish(message: string): Promise<string | undefined>
}

/**
 * Lies beside a worktree's folder from the moment its checkout is whole. Without it, and once it has `saved`,
 * missing files are not a child's deletions.
 */
interface Note extends Checkout {
  saved?: { branch?: string }
}

const ADD_ATTEMPTS = 4

/** Why `cwd` cannot have worktrees (no git, no repository, no commit), with the remedy. */
export async function worktreeProblem(cwd: string): Promise<string | undefined> {
  try {
    await git(cwd, ['rev-parse', '--show-toplevel'])
  } catch (error) {
    return messageOf(error).includes('not a git repository')
      ? `${cwd} is not in a git repository. Run git init there, and commit the files.`
      : messageOf(error)
  }
  return git(cwd, ['rev-parse', '--verify', 'HEAD']).then(
    () => undefined,
    () => `The repository at ${cwd} has no commit yet. Commit the files first.`,
  )
}

/** A worktree of the current HEAD, under the state folder `home`, for the branch `fanfold/RUN-SEQ`. */
export async function createWorktree(place: {
  home: string
  cwd: string
  runId: string
  seq: number
}): Promise<Worktree> {
  const workspace = place.cwd
  const folder = join(realPathOf(runFolder(place.home, place.runId)), `${place.runId}-${place.seq}`)
  if (existsSync(folder)) throw new FanfoldError('AGENT_START', `The worktree ${folder} exists already.`)
  try {
    const base = await gitLine(workspace, ['rev-parse', '--verify', 'HEAD'])
    const prefix = await gitLine(workspace, ['rev-parse', '--show-prefix'])
    const dirty = (await git(workspace, ['status', '--porcelain', '--untracked-files=normal'])) !== ''
    await inTurn(() => register(workspace, folder, base))
    // A separate step, because a repository's config can define filters that only its worktrees see.
    await git(folder, ['reset', '--hard', '--quiet', base], { workspace })

    const cwd = realPathOf(resolve(folder, prefix))
    if (!contains(folder, cwd)) throw new Error(`in HEAD, ${prefix} is a link that leaves the repository`)
    await mkdir(cwd, { recursive: true })
    const gitDir = await gitLine(folder, ['rev-parse', '--absolute-git-dir'], { workspace })
    const note = { workspace, folder, gitDir, base }
    await writeNote(note)
    let finished: Promise<string | undefined> | undefined
    return { cwd: await realpath(cwd), dirty, finish: (message) => (finished ??= finish(note, message)) }
  } catch (cause) {
    await remove(folder, await registrationOf(folder))
    const problem = (await worktreeProblem(workspace)) ?? messageOf(cause)
    throw new FanfoldError('AGENT_START', `Cannot make a worktree: ${problem}`, { cause })
  }
}

/**
 * Finishes the worktrees that a run left when its process died. End its processes first. One that cannot be
 * saved is kept, and `onKept` is told where. By default that rejects, once the others are saved.
 */
export async function rescueWorktrees(
  home: string,
  runId: string,
  onKept?: (message: string) => void,
): Promise<{ seq: number; branch: string }[]> {
  const parent = realPathOf(runFolder(home, runId))
  if (!existsSync(parent)) return []
  const seqs = (await readdir(parent)).flatMap((name) => /-(\d+)(\.json)?$/.exec(name)?.[1] ?? [])
  const rescued = []
  const kept = []
  for (const seq of [...new Set(seqs)].map(Number).sort((a, b) => a - b)) {
    const folder = join(parent, `${runId}-${seq}`)
    try {
      if (existsSync(`${folder}.json`)) {
        const note = JSON.parse(await readFile(`${folder}.json`, 'utf8')) as Note
        const branch = await finish(
          { ...note, folder },
          `Save the work of an interrupted agent of run ${runId}`,
        )
        if (branch) rescued.push({ seq, branch })
      } else await remove(folder, await registrationOf(folder))
    } catch (error) {
      kept.push(messageOf(error))
    }
  }
  if (onKept) for (const message of kept) onKept(message)
  else if (kept.length > 0) throw new FanfoldError('TEARDOWN_FAILED', kept.join('\n'))
  return rescued
}

function runFolder(home: string, runId: string): string {
  return resolve(home, 'worktrees', runId)
}

async function finish(note: Note, message: string): Promise<string | undefined> {
  let { saved } = note
  try {
    saved ??= { branch: await saveToBranch(note, message) }
    await writeNote({ ...note, saved })
  } catch (cause) {
    const problem = `An agent's work could not all be put on a branch, so it is kept in ${note.folder}. Take what you need from there, then delete that folder and run git worktree prune. The cause: ${messageOf(cause)}`
    if (existsSync(note.folder)) throw new FanfoldError('TEARDOWN_FAILED', problem, { cause })
  }
  await remove(note.folder, note.gitDir)
  return saved?.branch
}

async function writeNote(note: Note): Promise<void> {
  await writeFile(`${note.folder}.tmp`, JSON.stringify(note))
  await rename(`${note.folder}.tmp`, `${note.folder}.json`)
}

let queue: Promise<unknown> = Promise.resolve()

/** `git worktree add` fails when it meets another worktree that is half registered or half removed. */
function inTurn(work: () => Promise<unknown>): Promise<unknown> {
  return (queue = queue.then(work, work))
}

async function register(workspace: string, folder: string, base: string): Promise<unknown> {
  // Other processes do not wait their turn.
  for (let attempt = 1; ; attempt++) {
    try {
      await mkdir(dirname(folder), { recursive: true, mode: 0o700 })
      return await git(workspace, ['worktree', 'add', '--detach', '--no-checkout', folder, base])
    } catch (error) {
      if (attempt === ADD_ATTEMPTS) throw error
      await sleep(50 * attempt)
    }
  }
}

/** git's own folder for a worktree in which no agent has run. */
async function registrationOf(folder: string): Promise<string | undefined> {
  const link = await readFile(join(folder, '.git'), 'utf8').catch(() => '')
  const gitDir = resolve(folder, link.replace(/^gitdir: /, '').trim())
  return link && basename(dirname(gitDir)) === 'worktrees' ? gitDir : undefined
}

/** Nothing of value is left by now, so a failure only leaves files for the next rescue to remove. */
async function remove(folder: string, gitDir: string | undefined): Promise<void> {
  const everything = { recursive: true, force: true, maxRetries: 2 }
  try {
    // `git worktree prune` would also forget the user's worktrees on disks that are not mounted.
    if (gitDir) await inTurn(() => rm(gitDir, everything))
    for (const path of [folder, `${folder}.tmp`, `${folder}.json`]) await rm(path, everything)
    await inTurn(() => rmdir(dirname(folder)))
  } catch {
    // Most often, the run's folder still holds other worktrees.
  }
}
