import type { Failure } from '../../../events/events.ts'
import type { AgentView, PhaseView, RunView } from '../../../events/view.ts'
import type { Filter, Route } from '../route.ts'
import type { Run } from '../run/use-run.ts'

/** A heading: a phase, a phase that is only announced so far, or the items that a throw dropped. */
export interface GroupRow {
  kind: 'group'
  key: string
  title: string
  phase?: PhaseView
  size: number
  open: boolean
  /** From the first of its calls to the end of the last. `to` is infinite while one is open. */
  span?: { from: number; to: number }
}

type Selection = Pick<Route, 'agent' | 'item'>
type Member = { opens: Selection } & (
  | { kind: 'agent'; agent: AgentView }
  | { kind: 'dropped'; failure: Failure }
)
type MemberRow = Member & { key: string; group: GroupRow; position: number }
export type Row = GroupRow | MemberRow

export function phaseName(title: string, view: RunView): string {
  return title || (view.phases.size > 1 ? 'Outside any phase' : 'Agents')
}

export function keyOf({ agent, item }: Selection): string | undefined {
  return agent ? `agent-${agent}` : item ? `item-${item}` : undefined
}

/** The timeline as one flat list, so that a scroll position gives the visible rows by division. */
export function rowsOf(run: Run, filter: Filter, query: string, closed: ReadonlySet<string>): Row[] {
  const { view } = run
  const needle = query.trim().toLowerCase()
  const matches = (...texts: (string | undefined)[]): boolean =>
    !needle || texts.some((text) => text?.toLowerCase().includes(needle))
  const rows: Row[] = []

  const add = (heading: Pick<GroupRow, 'key' | 'title' | 'phase' | 'span'>, members: Member[]): void => {
    if (members.length === 0 && (filter !== 'all' || needle)) return
    const group: GroupRow = {
      kind: 'group',
      ...heading,
      size: members.length,
      open: !closed.has(heading.key),
    }
    rows.push(group)
    if (!group.open) return
    for (const [index, member] of members.entries()) {
      rows.push({ key: keyOf(member.opens) ?? '', group, position: index + 1, ...member })
    }
  }

  const byPhase = new Map<string, AgentView[]>([...view.phases.keys()].map((title) => [title, []]))
  for (const agent of view.agents) byPhase.get(agent.phase ?? '')?.push(agent)
  if (run.status === 'running')
    for (const title of run.detail.phases) byPhase.set(title, byPhase.get(title) ?? [])

  for (const [title, agents] of byPhase) {
    const shown = agents.filter(
      (agent) => (filter === 'all' || agent.status === filter) && matches(agent.label, agent.reason, title),
    )
    add(
      {
        key: `phase-${title}`,
        title: phaseName(title, view),
        phase: view.phases.get(title),
        span: spanOf(agents),
      },
      shown.map((agent) => ({ kind: 'agent', agent, opens: { agent: agent.seq } })),
    )
  }

  const dropped = view.failures.flatMap((failure, index): Member[] =>
    failure.seq === undefined && matches(failure.label, failure.reason)
      ? [{ kind: 'dropped', failure, opens: { item: index + 1 } }]
      : [],
  )
  if (dropped.length > 0 && (filter === 'all' || filter === 'failed'))
    add({ key: 'dropped', title: 'Dropped by a throw' }, dropped)
  return rows
}

function spanOf(agents: AgentView[]): GroupRow['span'] {
  const [first] = agents
  return (
    first && {
      from: first.queuedAt,
      to: agents.reduce((to, { endedAt = Infinity }) => Math.max(to, endedAt), 0),
    }
  )
}
