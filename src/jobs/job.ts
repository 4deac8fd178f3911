import { messageOf } from '../errors.ts'

const ENDINGS = ['completed', 'killed', 'failed'] as const

export type JobStatus = 'running' | 'stopping' | (typeof ENDINGS)[number]

/** A job at one moment. Times are epoch milliseconds. */
export interface Job {
  /** `KIND-N`. */
  id: string
  kind: string
  label: string
  status: JobStatus
  detail?: string
  startedAt: number
  finishedAt?: number
}

export interface JobOutcome {
  status: (typeof ENDINGS)[number]
  /** Why it ended so. */
  detail?: string
  /** The final output, or what there was of it. It can be read again and again. */
  output?: string
}

/** The work behind a job. */
export interface JobWork {
  /** Asks the work to stop. `done` tells when it has. */
  cancel(reason?: string): void
  /** Settles once nothing of the work is left. A rejection means `failed`. */
  done: Promise<JobOutcome>
  /** Gives the output since the last call. */
  readOutput?(): string
}

export interface JobSpec {
  kind: string
  label: string
  /** The id of an attached owner. Without one, the job is open to every caller. */
  owner?: string
  /** A read gives only the last so many bytes. */
  outputLimitBytes?: number
  /** Begins the work. It is not called if the job is refused, and if it fails there is no job. */
  run(): JobWork | Promise<JobWork>
}

/** The life of one job. */
export class JobState {
  readonly #job: Job
  readonly #work: JobWork
  readonly #limitBytes: number
  readonly #onFinish: () => void
  readonly #waiters = new Set<() => void>()
  #output: string | undefined
  /** The owner knows how it ends, and needs no notice. */
  reported = false

  constructor(id: string, spec: Omit<JobSpec, 'run'>, work: JobWork, onFinish: () => void) {
    this.#job = { id, kind: spec.kind, label: spec.label, status: 'running', startedAt: Date.now() }
    this.#work = work
    this.#limitBytes = spec.outputLimitBytes ?? Infinity
    this.#onFinish = onFinish
    Promise.resolve(work.done).then(
      (outcome) => this.finish(ENDINGS.includes(outcome?.status) ? outcome : INVALID_OUTCOME),
      (error: unknown) => this.finish({ status: 'failed', detail: messageOf(error) }),
    )
  }

  get finished(): boolean {
    return this.#job.finishedAt !== undefined
  }

  snapshot(): Job {
    return { ...this.#job }
  }

  /** The first outcome stands. */
  finish({ status, detail, output }: JobOutcome): void {
    if (this.finished) return
    Object.assign(this.#job, { status, ...(detail && { detail }), finishedAt: Date.now() })
    this.#output = output
    this.reported ||= this.#waiters.size > 0
    for (const wake of this.#waiters) wake()
    this.#onFinish()
  }

  /** If `cancel` throws, nothing has changed. */
  kill(reason?: string): void {
    if (this.#job.status !== 'running') return
    this.#work.cancel(reason)
    this.#job.status = 'stopping'
    this.reported = true
  }

  read(): string {
    this.reported ||= this.finished
    const bytes = Buffer.from(this.#output ?? this.#work.readOutput?.() ?? '')
    let start = Math.max(0, bytes.length - this.#limitBytes)
    while (isContinuation(bytes[start])) start++
    return bytes.toString('utf8', start)
  }

  /** Resolves when the job finishes, the time is up or the signal aborts. */
  wait(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    this.reported ||= this.finished
    if (this.finished) return Promise.resolve()
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer)
        signal?.removeEventListener('abort', wake)
        this.#waiters.delete(wake)
        resolve()
      }
      const timer = setTimeout(wake, timeoutMs)
      signal?.addEventListener('abort', wake)
      this.#waiters.add(wake)
    })
  }
}

const INVALID_OUTCOME: JobOutcome = {
  status: 'failed',
  detail: `The work's "done" must give a status: ${ENDINGS.join(', ')}.`,
}

function isContinuation(byte = 0): boolean {
  return (byte & 0xc0) === 0x80
}
