// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { Command } from 'commander'

export function define(command: Command): void {
  command.action(() => {
    throw new Error('pending')
  })
}
