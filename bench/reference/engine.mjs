import { Context } from '@deepseek-ai/cordis'
import subagents from '@deepseek-ai/dsh-subagent'
import engine from '@deepseek-ai/dsh-workflow-worker-thread'
import { CAPABILITIES, CONCURRENCY } from '../support.mjs'

/** The published DeepSeek Harness engine, with children that are `answer(prompt)`. */
export async function referenceAnswering(answer) {
  const context = new Context()
  await context.plugin(subagents)
  let count = 0
  context.subagents.registerProvider({
    name: 'bench',
    capabilities: CAPABILITIES,
    inheritsParentContext: false,
    start: async ({ prompt }) => ({
      id: `child-${++count}`,
      result: Promise.resolve(answer(prompt[0].text)).then((text) => ({
        stopReason: 'completed',
        output: [{ type: 'text', text }],
      })),
      dispose: async () => {},
    }),
  })
  await context.plugin(engine, {
    provider: 'bench',
    maxConcurrentAgents: CONCURRENCY,
    maxTotalAgents: 1_000_000,
  })
  const parent = { id: 'parent', options: {} }
  return { workflows: { start: (request) => context.workflowEngine.start({ ...request, parent }) } }
}
