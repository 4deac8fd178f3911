// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Sandbox } from './contract.ts'

export function createSandbox(): Sandbox {
  throw new Error('pending')
}
