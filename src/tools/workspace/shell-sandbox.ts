// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
/** Why the shell cannot be sandboxed on this machine, and the command that fixes it. It runs a real trial. */
export async function shellSandboxProblem(): Promise<{ problem: string; fix: string } | undefined> {
  throw new Error('pending')
}
