import type { Outcome, RunEvent } from '../events/events.ts'
import { requestColumn, toColumns } from './call-rows.ts'
import type { Database, Parameter } from './database.ts'
import type { CallRequest, CallResult, RunEnding } from './records.ts'
import { RowBatch } from './row-batch.ts'

/** The ids of a run's rows in `events` and `calls` are `num * ROWS_PER_RUN + position`. */
export const ROWS_PER_RUN = 2 ** 28

const EVENTS_PER_BATCH = 1000
const CALLS = new RowBatch('INSERT OR REPLACE INTO calls (id, request, result, text)', 4)
const EVENTS = new RowBatch('INSERT INTO events (id, batch)', 2)

/** Buffers one run's events and calls, and commits them together. A failed commit keeps the buffer. */
export class RunWriter {
  readonly #db: Database
  readonly #num: number
  #batches = 0
  #events: RunEvent[] = []
  /** The cells of the finished calls' rows. As objects, V8 could take them for long-lived. */
  #finished: Parameter[] = []
  readonly #unfinished = new Map<number, CallRequest>()

  constructor(db: Database, num: number) {
    this.#db = db
    this.#num = num
  }

  event(event: RunEvent): void {
    this.#events.push(event)
  }

  request(seq: number, request: CallRequest): void {
    this.#unfinished.set(seq, request)
  }

  result(seq: number, request: CallRequest, result: CallResult): void {
    this.#unfinished.delete(seq)
    const columns = toColumns(result)
    this.#finished.push(this.#idOf(seq), requestColumn(request), columns.result, columns.text)
  }

  /** Commits events and results. Prompts of unfinished calls can wait for `commitPrompts`, which spares quick calls a second write. */
  commit(): void {
    if (this.#events.length > 0 || this.#finished.length > 0) this.#commitWith()
  }

  /** Also commits the `most` oldest prompts that are waiting, and tells whether more are. */
  commitPrompts(most: number): boolean {
    const oldest: [number, CallRequest][] = []
    for (const entry of this.#unfinished) if (oldest.push(entry) === most) break
    if (oldest.length > 0) this.#commitWith(() => this.#savePrompts(oldest))
    for (const [seq] of oldest) this.#unfinished.delete(seq)
    return this.#unfinished.size > 0
  }

  end(ending: RunEnding, outcome: Outcome): void {
    this.#commitWith(() => {
      this.#savePrompts(this.#unfinished)
      this.#db.run('INSERT INTO outcomes (num, body) VALUES (?, ?)', this.#num, JSON.stringify(outcome))
      this.#db.run('UPDATE runs SET ending = ? WHERE num = ?', JSON.stringify(ending), this.#num)
    })
  }

  #idOf(position: number): number {
    return this.#num * ROWS_PER_RUN + position
  }

  #savePrompts(calls: Iterable<[number, CallRequest]>): void {
    for (const [seq, request] of calls)
      CALLS.insert(this.#db, [this.#idOf(seq), requestColumn(request), null, null])
  }

  #commitWith(more?: () => void): void {
    this.#batches = this.#db.transaction(() => {
      CALLS.insert(this.#db, this.#finished)
      let batches = this.#batches
      for (let from = 0; from < this.#events.length; from += EVENTS_PER_BATCH) {
        const batch = JSON.stringify(this.#events.slice(from, from + EVENTS_PER_BATCH))
        EVENTS.insert(this.#db, [this.#idOf(++batches), batch])
      }
      more?.()
      return batches
    })
    this.#events = []
    this.#finished = []
  }
}
