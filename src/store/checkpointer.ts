import { Worker } from 'node:worker_threads'
import { packageFile } from '../package.ts'

const CHECKPOINT_EVERY_BYTES = 12 * 2 ** 20

/**
 * Moves the write-ahead log into the database on a thread of its own, so that no run waits for the disk to
 * sync. It starts only in a process that writes a lot. If it fails, SQLite's own, later checkpoint does the work.
 */
export class Checkpointer {
  readonly #path: string
  #worker: Worker | undefined
  #bytes = 0
  #busy = false

  constructor(path: string) {
    this.#path = path
  }

  /** `bytes` is roughly what a commit added to the log. */
  committed(bytes: number): void {
    this.#bytes += bytes
    if (this.#busy || this.#bytes < CHECKPOINT_EVERY_BYTES) return
    this.#bytes = 0
    this.#busy = true
    this.#worker ??= this.#start()
    this.#worker.ref()
    this.#worker.postMessage('checkpoint')
  }

  /** The thread ends by itself, since it must not be stopped inside SQLite. */
  close(): void {
    this.#worker?.postMessage('close')
  }

  #start(): Worker {
    const worker = new Worker(packageFile('dist/checkpoint-worker.cjs'), {
      workerData: this.#path,
      env: {},
      execArgv: [],
    })
    worker.on('message', () => {
      this.#busy = false
      worker.unref()
    })
    worker.on('error', () => {})
    worker.on('exit', () => {
      this.#busy = false
      this.#worker = undefined
    })
    return worker
  }
}
