// Runs inside Temporal's workflow VM. Open workflows are replayed against it, so a change to the order of
// its commands needs a new workflow name.
import { CancellationScope, defineSignal, scheduleActivity, setHandler, sleep } from '@temporalio/workflow'
import { ACTIVITY, RENEW_SIGNAL, type Order } from './names.ts'

/** Returns nothing: coordinators read the activity's end from the history, which needs no live worker. */
export async function fanfoldChild({ job, attempts, workerTimeoutMs, until }: Order): Promise<void> {
  setHandler(defineSignal(RENEW_SIGNAL), (later: number) => void (until = later))
  if (Date.now() >= until) return

  const owned = new CancellationScope()
  const stopWhenUnattended = async (): Promise<void> => {
    while (Date.now() < until) await sleep(until - Date.now())
    owned.cancel()
  }
  // The timer rejects when the workflow is cancelled, which reaches the activity too.
  stopWhenUnattended().catch(() => {})
  await owned.run(() =>
    scheduleActivity(ACTIVITY, [job], {
      startToCloseTimeout: '365 days',
      heartbeatTimeout: workerTimeoutMs,
      retry: { maximumAttempts: attempts, initialInterval: 100 },
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    }),
  )
}
