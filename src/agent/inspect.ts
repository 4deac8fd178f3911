import { isRecord } from '../common/json.ts'
import type { StoredChild } from '../contract/provider.ts'
import type { Store } from '../store/store.ts'
import type { StoredToolCall, TranscriptEntry } from '../store/transcript.ts'
import { jobsIn, linksIn } from './delegated.ts'
import { RepeatWatch } from './repeats.ts'
import { STRUCTURED_TOOL } from './structured.ts'
import { batchesOf, effectOf, lastCalls, ofType } from './transcript.ts'

export type Records = Pick<Store, 'sessions' | 'runs'>

const STARTED_SUBAGENT = /^\{"kind":"continuable","subagentId":"([^"]+)"/

/** What a resume can do with a stored agent. */
export function inspectSession(store: Records, id: string): StoredChild {
  const entries = ownEntries(store, id)
  return {
    canContinue: canContinue(entries),
    hasUnknownWrite: hasUnknownWrite(store, id, entries),
    ...(interruptedCalls(entries).some(({ effect }) => effect === 'write') && { wasWriting: true }),
  }
}

export function ownEntries({ sessions }: Records, id: string): TranscriptEntry[] {
  return sessions.transcript(id).filter(({ seeded }) => !seeded)
}

/**
 * The session that has this one's children. A session that continues it takes them over, and can be stopped before
 * its run has recorded it. The next resume then goes on from this one again.
 */
export function holderOfChildren(store: Records, id: string, entries: TranscriptEntry[]): string {
  const named = [
    ...ofType('delegated', entries).map((link) => link.id),
    ...ofType('tool-result', entries).flatMap(({ text }) => STARTED_SUBAGENT.exec(text)?.[1] ?? []),
  ]
  const continuesIt = (holder: string): boolean => {
    const seed = store.sessions.get(holder)?.descriptor.seed
    return isRecord(seed) && seed.mode === 'continue' && seed.from === id
  }
  const holders = new Set(named.flatMap((child) => store.sessions.entry(child)?.parentId ?? []))
  return [...holders].find(continuesIt) ?? id
}

export function canContinue(entries: TranscriptEntry[]): boolean {
  const end = entries.at(-1)
  const wasRefused = end !== undefined && 'stopReason' in end && end.stopReason === 'refusal'
  return entries.length > 0 && !wasRefused && !endedInLoop(entries)
}

/** The calls that may have begun, and whose tool gave no result. */
export function interruptedCalls(entries: TranscriptEntry[]): StoredToolCall[] {
  if (ofType('assistant', entries).at(-1)?.stopReason) return []
  const calls = lastCalls(entries)
  const closed = calls.flatMap(({ call, result }) => (result?.cutOff && result.effect ? call : []))
  const open = calls.flatMap(({ call, result }) => (result ? [] : call))
  // After a crash, no batch but the first that is open can have begun. Old transcripts do not show the batches.
  return [...closed, ...(open.every(({ effect }) => effect) ? (batchesOf(open)[0] ?? []) : open)]
}

/** The records of an in-process subagent or a workflow tell what it did. Of other work that was cut off, nothing is known. */
function hasUnknownWrite(store: Records, id: string, entries = ownEntries(store, id)): boolean {
  const links = linksIn(entries)
  const unfinished = [
    ...interruptedCalls(entries).flatMap((call) => (effectOf(call) === 'write' ? call.id : [])),
    ...jobsIn(entries).flatMap((job) => (job.couldWrite && job.state === 'unread' ? job.callId : [])),
  ]
  return (
    unfinished.some((callId) => {
      const link = links.get(callId)
      return !link || (link.kind === 'workflow' && runHasUnknownWrite(store, link.id))
    }) ||
    store.sessions
      .children(holderOfChildren(store, id, entries))
      .some((child) => hasUnknownWrite(store, child.id))
  )
}

/** Whether a resume of the run would find a step that wrote, did not complete, and cannot go on. */
function runHasUnknownWrite(store: Records, id: string): boolean {
  const lineage = store.runs.lineage(id)
  const childOf = new Map<string, string>()
  const writing = new Set<string>()
  for (const run of lineage.filter(({ dryRun }) => !dryRun)) {
    const keys = new Map<number, string>()
    for (const event of store.runs.events(run.id)) {
      if (event.type === 'agent-queued' || event.type === 'step-queued') keys.set(event.seq, event.key)
      const key = 'seq' in event && keys.get(event.seq)
      if (!key) continue
      if (event.type === 'agent-start') childOf.set(key, event.childId)
      if (event.type === 'agent-wrote' || event.type === 'step-wrote') writing.add(key)
      if ('outcome' in event && event.outcome === 'completed') writing.delete(key)
    }
  }
  const children = [...writing].map((key) => inspectSession(store, childOf.get(key) ?? ''))
  return lineage.length === 0 || children.some((child) => !child.canContinue || child.hasUnknownWrite)
}

function endedInLoop(entries: TranscriptEntry[]): boolean {
  const end = entries.at(-1)
  if (end?.type !== 'turn-end' || end.stopReason !== 'error') return false
  const calls = ofType('assistant', entries).flatMap(({ toolCalls }) => toolCalls)
  if (calls.some(({ effect }) => effect)) return end.looped === true
  // The first release did not mark it, and stopped only calls that failed.
  const inputs = new Map(calls.map(({ id, input }) => [id, input]))
  const watch = new RepeatWatch()
  const results = ofType('tool-result', entries).filter(({ name }) => name !== STRUCTURED_TOOL)
  const verdicts = results.map((result) =>
    watch.after([{ ...result, input: inputs.get(result.callId) ?? null }]),
  )
  return results.at(-1)?.isError === true && 'stop' in (verdicts.at(-1) ?? {})
}
