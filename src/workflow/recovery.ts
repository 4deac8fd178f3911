import type { RunContext } from './context.ts'
import { markStale, type Journal } from './journal.ts'
import { clearLeftovers } from './leftovers.ts'
import { findStaleCalls } from './refresh.ts'

/** What a resume does before its script starts: it clears up after the earlier runs, and finds out what has changed since. */
export async function recover(
  run: RunContext,
  journal: Journal,
  refresh: boolean,
  isStopped: () => boolean,
): Promise<void> {
  const { services, record, recorder, scope } = run
  const { store, subagents, repeatRead } = services
  if (!record.dryRun) {
    for (const note of await clearLeftovers(store.home, store.runs.lineage(record.id))) recorder.warn(note)
  }

  const remote = new Map(
    subagents.providers().flatMap((provider) => (provider.canReattach ? [[provider.name, provider]] : [])),
  )
  const cutOff = [...journal.calls.values()].filter(
    ({ state, skippedIn }) => state === 'cut-off' && !skippedIn,
  )
  await Promise.all(
    cutOff.map(async (call) => {
      if (call.child)
        call.reattachable = await remote.get(call.child.provider)?.canReattach?.(call.child.id, scope)
    }),
  )

  if (!refresh) return
  for (const [cause, calls] of await findStaleCalls(journal, {
    runs: store.runs,
    scope,
    repeatRead,
    isStopped,
  })) {
    for (const call of calls) markStale(call, cause)
    if (calls.length > 0) recorder.emit({ type: 'calls-stale', keys: calls.map(({ key }) => key), cause })
  }
}
