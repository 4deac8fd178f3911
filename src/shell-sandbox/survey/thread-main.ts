// The thread that surveys. Here its watches have their queue to themselves, and a large area holds up no run.
import { existsSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { messageOf } from '../../errors.ts'
import { catchUpWithChanges } from './folder-watch.ts'
import type { SurveyArea } from './listing.ts'
import { type Survey, Surveyor } from './surveyor.ts'
import type { SurveyAnswer, SurveyQuestion } from './thread.ts'

const { idleMs } = workerData as { idleMs: number }

interface OpenArea {
  top: string
  surveyor: Surveyor
  idle: NodeJS.Timeout
}

/** By the area as JSON. */
const areas = new Map<string, OpenArea>()

function survey(area: SurveyArea): Survey {
  const key = JSON.stringify(area)
  const { surveyor, idle } = areas.get(key) ?? open(key, area)
  idle.refresh()
  try {
    return surveyor.survey()
  } catch (error) {
    close(key)
    throw error
  }
}

function open(key: string, area: SurveyArea): OpenArea {
  // Worktrees come and go by the hundred.
  for (const [other, { top }] of areas) if (!existsSync(top)) close(other)
  const opened = { top: area.top, surveyor: new Surveyor(area), idle: setTimeout(close, idleMs, key) }
  areas.set(key, opened)
  return opened
}

function close(key: string): void {
  clearTimeout(areas.get(key)?.idle)
  areas.get(key)?.surveyor.close()
  areas.delete(key)
}

async function answerTo({ id, area }: SurveyQuestion): Promise<SurveyAnswer> {
  await catchUpWithChanges()
  try {
    return { id, survey: survey(area) }
  } catch (error) {
    return { id, error: messageOf(error) }
  }
}

parentPort?.on('message', async (question: SurveyQuestion) =>
  parentPort?.postMessage(await answerTo(question)),
)
