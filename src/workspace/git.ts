// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
/** Runs git so that nothing in the repository can run a command, and gives its stdout. Rejects with git's own message. */
export async function git(
  _cwd: string,
  _args: readonly string[],
  _options?: { signal?: AbortSignal },
): Promise<string> {
  throw new Error('pending')
}
