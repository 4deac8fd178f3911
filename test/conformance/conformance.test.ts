import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { promptProvider } from '../support/prompt-provider.ts'
import { META, openRuntime } from '../support/runtime.ts'

// Each `expect` was recorded from @deepseek-ai/dsh-workflow-worker-thread 0.1.0-rc.8.
const cases = JSON.parse(readFileSync(new URL('cases.json', import.meta.url), 'utf8'))

async function observe({ script, meta = META, args, limits, disposeMs, cancelAfterStarts, trace }) {
  const provider = promptProvider({ disposeMs })
  const { start } = await openRuntime({ provider, limits: { maxConcurrentAgents: 8, ...limits } })
  let starts = 0
  let run
  const onEvent = (event) => {
    if (event.type === 'agent-start' && ++starts === cancelAfterStarts) setTimeout(() => run.cancel(), 30)
  }
  try {
    run = await start(script, { meta, args, onEvent })
  } catch (error) {
    return { refused: error.code }
  }
  const { stopReason, value, agentsStarted } = await run.result
  await run.dispose()
  const { open, started, peak } = provider.seen
  return { stopReason, value, agentsStarted, leftOpen: open, ...(trace && { started, peak }) }
}

test.for(cases)('$name', async (example) => {
  expect(await observe(example)).toEqual(example.expect)
})
