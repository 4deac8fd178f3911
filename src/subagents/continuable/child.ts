import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import type { Agent } from '../../agent/agent.ts'
import type { Equipment } from '../../agent/tool.ts'
import { FanfoldError, messageOf } from '../../errors.ts'
import type { DelegationSettings } from '../../config/delegation-settings.ts'
import type { FreeSlot } from '../../common/slots.ts'
import { endsWithin } from '../../common/teardown.ts'
import { Inbox } from '../../store/inbox.ts'
import type { Store } from '../../store/store.ts'
import { clip, formatCount } from '../../common/text.ts'
import type { SubagentResult } from '../../contract/provider.ts'
import type { Mailbox } from './mailbox.ts'
import { childTimer, type Parent } from './parent.ts'

export interface ChildParts {
  id: string
  label: string
  parent: Parent
  agent: Agent
  equipment: Equipment & { mailbox: Mailbox }
  store: Store
  settings: DelegationSettings
}

type LastStop = Pick<SubagentResult, 'stopReason' | 'diagnostic'>

export function messagesFor(id: string, store: Store): Inbox<string> {
  return new Inbox(store.db, id, 'message')
}

/** A continuable child, from when this process loads it until it settles. */
export class ContinuableChild {
  readonly parent: Parent
  readonly #parts: ChildParts
  readonly #messages: Inbox<string>
  readonly #stop = new AbortController()
  #turn: AbortController | undefined
  /** After an interrupt, queued messages wait for the next send. */
  #parked = false
  #closing = false
  #isQueued = false
  #timer: NodeJS.Timeout | undefined
  #lastStop: LastStop = { stopReason: 'aborted' }
  #output: string | null = null

  constructor(parts: ChildParts) {
    this.parent = parts.parent
    this.#parts = parts
    this.#messages = messagesFor(parts.id, parts.store)
  }

  get status(): 'running' | 'idle' {
    return this.#turn || this.#isQueued ? 'running' : 'idle'
  }

  /** It takes no more messages, and must be loaded again once it has settled. */
  get closing(): boolean {
    return this.#closing
  }

  /** Stores a message for a turn of its own, and gives its id. */
  accept(message: string): string {
    this.#messages.add(message)
    this.#parked = false
    this.#timer?.refresh()
    this.#parts.equipment.mailbox.poke()
    return randomUUID()
  }

  interrupt(): void {
    if (this.status === 'idle') return
    this.#parked = true
    this.#turn?.abort()
  }

  report(output: string): string {
    const { id, label, parent, settings } = this.#parts
    if (this.#closing)
      throw new FanfoldError('ACTIVATION_CLOSING', 'You are being stopped, and cannot report.')
    if (parent.state !== 'live') throw new FanfoldError('PARENT_UNAVAILABLE', 'Your parent has ended.')
    const notice = { type: 'subagent-report', subagentId: id, label, output } as const
    parent.mailbox.post(notice, { wakes: settings.reportDelivery !== 'quiet' })
    return randomUUID()
  }

  /** Cancels the child, and with it its descendants. `run` then settles it. */
  stop(): void {
    this.#closing = true
    this.#turn?.abort()
    this.#stop.abort()
  }

  /** Takes turns until there are none to take, then lets the session go and tells the parent. Never rejects. */
  async run(): Promise<void> {
    const { id, label, parent, store } = this.#parts
    const release = parent.mailbox.hold()
    const free = parent.scope.concurrency?.tryTake() ?? (await this.#waitForSlot())
    let late: string | undefined
    this.#timer = childTimer(parent, (reason) => {
      late = reason
      this.stop()
    })
    try {
      const turns = this.#takeTurns()
      await new Promise((resolve) => {
        this.#stop.signal.addEventListener('abort', resolve)
        void turns.then(resolve)
      })
      await this.#tearDown(turns)
      if (late && this.#lastStop.stopReason === 'aborted')
        this.#lastStop = { stopReason: 'error', diagnostic: late }
      const queued = this.#messages.size
      const { stopReason, diagnostic } = this.#lastStop
      const outcome = stopReason === 'completed' && queued > 0 ? 'aborted' : stopReason
      const details = { ...(diagnostic && { diagnostic }), ...(queued > 0 && { queued }) }
      store.db.transaction(() => {
        if (!this.#turn) store.sessions.release(id)
        parent.mailbox.post(
          { type: 'subagent-settled', subagentId: id, label, outcome, output: this.#output, ...details },
          { wakes: parent.state === 'live' },
        )
      })
    } catch (error) {
      parent.unconfirmed.push({ code: 'STORE_FAILED', message: `Subagent ${id}: ${messageOf(error)}` })
    } finally {
      clearTimeout(this.#timer)
      free?.()
      release()
    }
  }

  /** Gives nothing if the child is stopped first. */
  async #waitForSlot(): Promise<FreeSlot | undefined> {
    this.#isQueued = true
    const { concurrency } = this.parent.scope
    const free = await concurrency?.take(false, this.#stop.signal).catch(() => undefined)
    this.#isQueued = false
    return free
  }

  async #takeTurns(): Promise<void> {
    const { mailbox } = this.#parts.equipment
    try {
      while (!this.#closing) {
        const hasMessage = !this.#parked && this.#messages.size > 0
        if (hasMessage) mailbox.gotInput()
        if (hasMessage || mailbox.claimUnattendedWake()) await this.#takeTurn(hasMessage)
        else if (mailbox.expecting) await mailbox.changed(this.#stop.signal)
        else break
      }
      if (mailbox.expecting && this.#lastStop.stopReason === 'completed')
        this.#lastStop = { stopReason: 'aborted' }
    } catch (error) {
      this.#lastStop = { stopReason: 'error', diagnostic: messageOf(error) }
    } finally {
      this.#closing = true
    }
  }

  async #takeTurn(hasMessage: boolean): Promise<void> {
    const { agent, parent, equipment } = this.#parts
    const turn = (this.#turn = new AbortController())
    // Each of a step's tool calls listens.
    setMaxListeners(0, turn.signal)
    try {
      const result = await (hasMessage
        ? this.#answerNext(turn)
        : agent.turn(undefined, { signal: turn.signal }))
      this.#lastStop = result
      if (result.text) this.#output = shorten(result.text, parent.maxAnswerChars)
      if (!result.fatal) return
      await equipment.untilChangesEnd?.(turn.signal)
      // Every further turn would fail alike, and use up its message.
      this.#closing = true
    } finally {
      this.#turn = undefined
    }
  }

  /** The message leaves the inbox in the transaction that puts it in the transcript, so it is always in just one. */
  async #answerNext(turn: AbortController): Promise<SubagentResult> {
    const { id, agent, store } = this.#parts
    let answer: Promise<SubagentResult> | undefined
    try {
      return await this.#messages.take(1, ([message]) => {
        const before = store.sessions.length(id)
        answer = agent.turn(message, { signal: turn.signal })
        if (store.sessions.length(id) > before) return answer
        throw new FanfoldError('STORE_FAILED', 'The message could not be stored, and stays queued.')
      })
    } catch (error) {
      // If the commit failed, the turn has begun all the same. If the turn failed, its error says more.
      turn.abort()
      await answer
      throw error
    }
  }

  async #tearDown(turns: Promise<void>): Promise<void> {
    const { id, parent, equipment, settings } = this.#parts
    const stopped = Promise.allSettled([equipment.dispose(), turns])
    let problem = `It did not stop within ${settings.teardownTimeoutMs} ms.`
    if (await endsWithin(stopped, settings.teardownTimeoutMs)) {
      const [disposal] = await stopped
      if (disposal.status === 'fulfilled') return
      problem = messageOf(disposal.reason)
    }
    const message = `Subagent ${id} may have left work running. ${problem}`
    parent.unconfirmed.push({ code: 'ACTIVATION_TEARDOWN_FAILED', message })
    this.#lastStop = { stopReason: 'error', diagnostic: message }
    this.#output = null
  }
}

function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text
  return `${clip(text, limit)}\n[Cut from ${formatCount(text.length)} characters. Ask for the rest with send_message.]`
}
