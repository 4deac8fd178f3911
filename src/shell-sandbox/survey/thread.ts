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

/** By the id of its question. */
const waiting = new Map<number, (answer: SurveyAnswer) => void>()
let asked = 0
let thread: Worker | undefined

/** What an area holds now. One thread surveys for the whole process, which it keeps alive only while it is asked. */
export async function surveyArea(area: SurveyArea): Promise<Survey> {
  const worker = (thread ??= startThread())
  const id = ++asked
  worker.ref()
  const answer = await new Promise<SurveyAnswer>((resolve) => {
    waiting.set(id, resolve)
    worker.postMessage({ id, area } satisfies SurveyQuestion)
  })
  waiting.delete(id)
  if (waiting.size === 0) worker.unref()
  if ('error' in answer) throw new Error(`Cannot check ${area.top} for secret files: ${answer.error}`)
  return answer.survey
}

function startThread(): Worker {
  let error = 'its thread has ended'
  // The more memory this process has, the longer each program takes to start.
  const resourceLimits = { maxYoungGenerationSizeMb: 4 }
  return new Worker(packageFile('dist/survey-thread.js'), { env: {}, execArgv: [], resourceLimits })
    .on('message', (answer: SurveyAnswer) => waiting.get(answer.id)?.(answer))
    .on('error', (cause) => (error = messageOf(cause)))
    .on('exit', () => {
      thread = undefined
      for (const [id, resolve] of waiting) resolve({ id, error })
    })
}
