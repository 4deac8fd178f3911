import { Thread } from './thread.ts'

let early: Thread | undefined

/** For the CLI: starts a worker before any runtime exists, so that it boots while the rest of the program loads. */
export function startEarlyThread(): void {
  early ??= new Thread({ ownsProcess: true })
}

export function takeEarlyThread(): Thread | undefined {
  const thread = early
  early = undefined
  return thread?.alive ? thread : undefined
}
