import { createContext, Script } from 'node:vm'

let runner: { script: Script; context: { work?: () => unknown } } | undefined

/**
 * Gives what `work` returns, or `undefined` if it computes for longer than about `ms`. It stops even a regular
 * expression in mid-match, and runs no `finally` block then, so `work` must leave no shared state half-changed.
 */
export function withinTime<Result>(ms: number, work: () => Result): Result | undefined {
  runner ??= { script: new Script('work()'), context: createContext({}) }
  const { script, context } = runner
  const before = process.cpuUsage()
  context.work = work
  try {
    for (let timeout = Math.ceil(ms); ; timeout *= 2) {
      try {
        return script.runInContext(context, { timeout }) as Result
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error
        // The timeout counts wall time, which a busy or sleeping machine spends without us.
        const { user, system } = process.cpuUsage(before)
        if ((user + system) / 1000 >= ms / 2) return undefined
      }
    }
  } finally {
    context.work = undefined
  }
}
