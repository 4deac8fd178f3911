import { FanfoldError, messageOf, type ErrorCode } from './errors.ts'

/** Waits for every stop, however the others went, and then reports all that failed as one error. */
export async function allStopped(code: ErrorCode, stops: Iterable<Promise<unknown>>): Promise<void> {
  const results = await Promise.allSettled(stops)
  const problems = results.flatMap((result) => (result.status === 'rejected' ? messageOf(result.reason) : []))
  if (problems.length > 0) throw new FanfoldError(code, [...new Set(problems)].join('\n'))
}

/** Whether `work` settles in time, either way. */
export function endsWithin(work: Promise<unknown>, timeoutMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    // After a stall timers fire before input is read, so input that has arrived gets its turn first.
    const timer = setTimeout(() => setImmediate(resolve, false), timeoutMs)
    const ended = (): void => {
      clearTimeout(timer)
      resolve(true)
    }
    work.then(ended, ended)
  })
}
