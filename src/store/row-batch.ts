import type { Database, Parameter } from './database.ts'

const MAX_ROWS = 32
/** The driver converts a string byte by byte. From this length on, it is quicker to hand it bytes. */
const LONG_TEXT = 600
const MAX_BYTES_PER_UNIT = 3
/** Holds the long texts of one statement, as far as they fit. */
const scratch = Buffer.allocUnsafeSlow(2 ** 20)

/** Inserts rows several to a statement. A row's last column is text, and may be long. */
export class RowBatch {
  readonly #columns: number
  readonly #statements: readonly string[]

  /** `head` is the statement up to its `VALUES`. */
  constructor(head: string, columns: number) {
    const row = `(${'?, '.repeat(columns - 1)}CAST(? AS TEXT))`
    this.#columns = columns
    this.#statements = Array.from(
      { length: MAX_ROWS },
      (_, more) => `${head} VALUES ${row}${`, ${row}`.repeat(more)}`,
    )
  }

  /** `cells` has the rows one after another. */
  insert(db: Database, cells: readonly Parameter[]): void {
    const columns = this.#columns
    for (let from = 0; from < cells.length; from += MAX_ROWS * columns) {
      const part = cells.slice(from, from + MAX_ROWS * columns)
      let used = 0
      for (let last = columns - 1; last < part.length; last += columns) {
        const text = part[last]
        if (typeof text !== 'string' || text.length < LONG_TEXT) continue
        if (used + text.length * MAX_BYTES_PER_UNIT > scratch.length) continue
        const length = scratch.write(text, used)
        part[last] = new Uint8Array(scratch.buffer, used, length)
        used += length
      }
      db.execute(this.#statements[part.length / columns - 1] as string, ...part)
    }
  }
}
