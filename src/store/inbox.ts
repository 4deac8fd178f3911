import type { Database } from './database.ts'

/** A message is a turn that a continuable child has yet to take. A notice is news that an agent has yet to see. */
type Kind = 'message' | 'notice'

const OF_KIND = "FROM inbox WHERE session_id = ? AND message ->> 'kind' = ?"

/** What waits for one session, oldest first. Only the session's holder takes from it. */
export class Inbox<Body> {
  readonly #db: Database
  readonly #sessionId: string
  readonly #kind: Kind

  constructor(db: Database, sessionId: string, kind: Kind) {
    this.#db = db
    this.#sessionId = sessionId
    this.#kind = kind
  }

  /** Committed when it returns. */
  add(body: Body): void {
    const message = JSON.stringify({ kind: this.#kind, body })
    this.#db.run('INSERT INTO inbox (session_id, message) VALUES (?, ?)', this.#sessionId, message)
  }

  get size(): number {
    const sql = `SELECT count(*) AS size ${OF_KIND}`
    return this.#db.get<{ size: number }>(sql, this.#sessionId, this.#kind)?.size ?? 0
  }

  /** Removes the oldest ones, in one transaction with whatever `use` stores before it returns. */
  take<Result>(count: number, use: (bodies: Body[]) => Result): Result {
    return this.#db.transaction(() => {
      const sql = `SELECT id, message ${OF_KIND} ORDER BY id LIMIT ?`
      const rows = this.#db.all<{ id: number; message: string }>(sql, this.#sessionId, this.#kind, count)
      for (const { id } of rows) this.#db.run('DELETE FROM inbox WHERE id = ?', id)
      return use(rows.map((row) => (JSON.parse(row.message) as { body: Body }).body))
    })
  }
}
