import type { JsonObject } from '../json.ts'
import type { Database } from './database.ts'
import type { TranscriptEntry } from './transcript.ts'

export interface SessionRecord {
  id: string
  /** A session is deleted with its run. */
  runId?: string
  parentId?: string
  /** `root` is the parent agent of `ask` and `chat`. */
  kind: 'root' | 'one-shot' | 'continuable'
  workspace: string
  createdAt: number
  /** Provider, model, grants, depth, persona, tool filter: what it takes to show the agent or load it again. */
  descriptor: JsonObject
}

interface SessionRow {
  id: string
  run_id: string | null
  parent_id: string | null
  kind: SessionRecord['kind']
  workspace: string
  created_at: number
  descriptor: string
}

export class SessionStore {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  create(session: SessionRecord): void {
    this.#db.run(
      'INSERT INTO sessions (id, run_id, parent_id, kind, workspace, created_at, descriptor) VALUES (?, ?, ?, ?, ?, ?, ?)',
      session.id,
      session.runId ?? null,
      session.parentId ?? null,
      session.kind,
      session.workspace,
      session.createdAt,
      JSON.stringify(session.descriptor),
    )
  }

  get(id: string): SessionRecord | undefined {
    const row = this.#db.get<SessionRow>('SELECT * FROM sessions WHERE id = ?', id)
    return (
      row && {
        id: row.id,
        runId: row.run_id ?? undefined,
        parentId: row.parent_id ?? undefined,
        kind: row.kind,
        workspace: row.workspace,
        createdAt: row.created_at,
        descriptor: JSON.parse(row.descriptor) as JsonObject,
      }
    )
  }

  /** Committed when it returns. */
  append(id: string, entries: readonly TranscriptEntry[]): void {
    this.#db.transaction(() => {
      for (const entry of entries) {
        this.#db.run('INSERT INTO transcripts (session_id, entry) VALUES (?, ?)', id, JSON.stringify(entry))
      }
    })
  }

  transcript(id: string): TranscriptEntry[] {
    const rows = this.#db.all<{ entry: string }>(
      'SELECT entry FROM transcripts WHERE session_id = ? ORDER BY id',
      id,
    )
    return rows.map((row) => JSON.parse(row.entry) as TranscriptEntry)
  }
}
