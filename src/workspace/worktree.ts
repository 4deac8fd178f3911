// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
export interface Worktree {
  /** Where the child works: the place in the worktree that matches the workspace. */
  cwd: string
  /** The workspace had changes that the worktree does not have. */
  dirty: boolean
  /** Commits any change to a branch and gives its name, then removes the folder. An unchanged worktree leaves nothing. */
  finish(message: string): Promise<string | undefined>
}

/** Why `cwd` cannot have worktrees (no git, no repository, no commit), with the remedy. */
export async function worktreeProblem(_cwd: string): Promise<string | undefined> {
  throw new Error('pending')
}

/** A worktree of the current HEAD, under the state folder `home`, for the branch `fanfold/RUN-SEQ`. */
export async function createWorktree(_place: {
  home: string
  cwd: string
  runId: string
  seq: number
}): Promise<Worktree> {
  throw new Error('pending')
}

/** Finishes the worktrees that a run left when its process died. */
export async function rescueWorktrees(
  _home: string,
  _runId: string,
): Promise<{ seq: number; branch: string }[]> {
  return []
}
