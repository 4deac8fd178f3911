import type { Fault } from '../../errors.ts'
import type { Scope } from '../scope.ts'
import type { Mailbox } from './mailbox.ts'

/** One live agent or connection, as the owner of what it starts. Loading a session again makes a new one. */
export interface Parent {
  readonly scope: Scope
  readonly mailbox: Mailbox
  state: 'live' | 'draining' | 'gone'
  /** Stops that could not be confirmed. While there is one, the parent's own stop cannot be either. */
  readonly unconfirmed: Fault[]
}
