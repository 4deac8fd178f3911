import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { Failure } from '../../../events/events.ts'
import { Icon } from '../icons.tsx'
import { Badge } from '../parts.tsx'
import type { AgentState } from './agent-state.ts'

interface PanelProps {
  kind: string
  title: string
  state: AgentState
  /** Why it did not complete. */
  reason: string
  onClose(): void
  children: ComponentChildren
}

/** The details of one row, beside the timeline. */
export function Panel({ kind, title, state, reason, onClose, children }: PanelProps) {
  const body = useRef<HTMLDivElement>(null)
  // In a narrow window it takes the timeline's place, and so its focus.
  useLayoutEffect(() => {
    if (!document.getElementById('timeline')?.checkVisibility({ visibilityProperty: true }))
      body.current?.focus()
  }, [])
  return (
    <aside class="panel" aria-label={kind}>
      <header>
        <h2 title={title}>{title}</h2>
        <Badge status={state} />
        <button type="button" class="quiet" aria-label="Close" title="Close (Esc)" onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      <div ref={body} class="sheet" tabIndex={0}>
        {reason && (
          <div class={`notice ${state}`}>
            <p>{reason}</p>
          </div>
        )}
        {children}
      </div>
    </aside>
  )
}

export function DroppedItemPanel({ item, onClose }: { item: Failure; onClose(): void }) {
  return (
    <Panel kind="Dropped item" title={item.label} state="failed" reason={item.reason} onClose={onClose}>
      <p class="muted">
        The script threw inside <code>parallel()</code> or <code>pipeline()</code>, so this item became{' '}
        <code>null</code>.
      </p>
    </Panel>
  )
}
