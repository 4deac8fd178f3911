import { availableParallelism } from 'node:os'
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads'
import { type Command, STATUS } from '../protocol.ts'

/** Waking a thread takes longer than most steps. So while commands come this closely, the worker stays awake for the next. */
const LINGER_MS = availableParallelism() > 1 ? 0.4 : 0

/** Gives `handle` the host's commands, in order. */
export function serve(port: MessagePort, status: Int32Array, handle: (command: Command) => void): void {
  let handled = 0
  let idleSince = -Infinity

  function linger(): Command | undefined {
    // The difference holds when the count wraps, and when a command is handled before the host has counted it.
    while (((Atomics.load(status, STATUS.posted) - handled) | 0) <= 0) {
      if (performance.now() - idleSince >= LINGER_MS) return undefined
    }
    return receiveMessageOnPort(port)?.message as Command | undefined
  }

  port.on('message', (first: Command) => {
    const isBrisk = performance.now() - idleSince < LINGER_MS
    for (let command: Command | undefined = first; command; command = isBrisk ? linger() : undefined) {
      handle(command)
      handled++
      idleSince = performance.now()
    }
  })
}
