import { messageOf } from '../../errors.ts'
import type { SubagentProvider } from '../../contract/provider.ts'
import type { Scope } from '../../contract/scope.ts'
import type { Subagents } from '../../subagents/service.ts'
import type { RunContext } from '../context.ts'
import { markStale, type Journal, type Recorded } from './journal.ts'
import { clearLeftovers } from './leftovers.ts'
import { findStaleCalls } from './refresh.ts'

/** What a resume does before its script starts: it clears up after the earlier runs, and finds out what has changed since. */
export async function recover(run: RunContext, refresh: boolean, isStopped: () => boolean): Promise<void> {
  const { services, record, recorder, scope, journal } = run
  const { store, subagents, repeatRead } = services
  if (!record.dryRun) {
    for (const note of await clearLeftovers(store.home, store.runs.lineage(record.id))) recorder.warn(note)
  }

  await Promise.all(
    unfinishedChildren(subagents, journal).map(async ({ call, provider, id }) => {
      if (call.skippedIn) return
      if (call.state === 'cut-off') call.reattachable = await provider.canReattach?.(id, scope)
      call.stored = await provider.inspectChild?.(id, scope)
      if (call.stored?.wasWriting) call.wrote = true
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

/** Stops the children that were cut off, may live on elsewhere, and that `isStray` picks. Returns what could not be confirmed. */
export async function stopStrays(
  subagents: Subagents,
  journal: Journal,
  scope: Scope,
  isStray: (call: Recorded) => boolean,
): Promise<string[]> {
  const strays = unfinishedChildren(subagents, journal).filter(
    ({ call }) => call.state === 'cut-off' && isStray(call),
  )
  const stops = await Promise.allSettled(strays.map(({ provider, id }) => provider.stopChild?.(id, scope)))
  return stops.flatMap((stop) => (stop.status === 'rejected' ? messageOf(stop.reason) : []))
}

function unfinishedChildren(
  subagents: Subagents,
  { steps }: Journal,
): { call: Recorded; provider: SubagentProvider; id: string }[] {
  const providers = new Map(subagents.providers().map((provider) => [provider.name, provider]))
  return [...steps.values()].flatMap((call) => {
    const provider = call.state !== 'completed' && call.child && providers.get(call.child.provider)
    return provider && call.child ? { call, provider, id: call.child.id } : []
  })
}
