import { Worker } from 'node:worker_threads'
import { packageFile } from '../../common/package.ts'
import { messageOf } from '../../errors.ts'
import type { SurveyArea } from './listing.ts'
import type { Survey } from './surveyor.ts'

export interface SurveyQuestion {
  id: number
  area: SurveyArea
}

export type SurveyAnswer = { id: number } & ({ survey: Survey } | { error: string })

/** After this long without a question, an area gives up its watches, and the thread ends. */
const IDLE_MS = 60_000

let current: SurveyThread | undefined

/** What an area holds now. One thread surveys for the whole process, which it keeps alive only while it is asked. */
export async function surveyArea(area: SurveyArea): Promise<Survey> {
  if (!current || current.hasEnded) current = new SurveyThread()
  const answer = await current.ask(area)
  if ('error' in answer) throw new Error(`Cannot check ${area.top} for secret files: ${answer.error}`)
  return answer.survey
}

class SurveyThread {
  hasEnded = false
  readonly #worker = new Worker(packageFile('dist/survey-thread.js'), {
    workerData: { idleMs: IDLE_MS },
    env: {},
    execArgv: [],
    // The more memory this process has, the longer each program takes to start.
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
  })
  /** By the id of its question. */
  readonly #waiting = new Map<number, (answer: SurveyAnswer) => void>()
  #asked = 0
  #idle: NodeJS.Timeout | undefined

  constructor() {
    this.#worker
      .on('message', (answer: SurveyAnswer) => this.#waiting.get(answer.id)?.(answer))
      .on('error', (error) => this.#end(messageOf(error)))
      .on('exit', () => this.#end())
  }

  async ask(area: SurveyArea): Promise<SurveyAnswer> {
    const id = ++this.#asked
    clearTimeout(this.#idle)
    this.#worker.ref()
    const answer = await new Promise<SurveyAnswer>((resolve) => {
      this.#waiting.set(id, resolve)
      this.#worker.postMessage({ id, area } satisfies SurveyQuestion)
    })
    this.#waiting.delete(id)
    if (this.#waiting.size === 0) {
      this.#worker.unref()
      this.#idle = setTimeout(() => this.#end(), IDLE_MS).unref()
    }
    return answer
  }

  #end(error = 'its thread has ended'): void {
    this.hasEnded = true
    void this.#worker.terminate()
    for (const [id, resolve] of this.#waiting) resolve({ id, error })
  }
}
