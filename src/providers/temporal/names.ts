// What both sides call things in Temporal. The workflow's bundle includes this file, so it imports nothing.

export const WORKFLOW = 'fanfoldChild'
export const ACTIVITY = 'runChild'
export const RENEW_SIGNAL = 'renew'

/** The workflow's input. */
export interface Order {
  /** A packed job, which the workflow hands on unread. */
  job: unknown
  attempts: number
  workerTimeoutMs: number
  /** The epoch time at which the child is stopped, unless its coordinator has sent a later one. */
  until: number
}
