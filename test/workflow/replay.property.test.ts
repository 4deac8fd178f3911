import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { answeringProvider, untilAborted } from '../support/prompt-provider.ts'
import { openRuntime } from '../support/runtime.ts'

// Each node is the source of an async function of `x`, the value so far.
const { node: scripts } = fc.letrec((tie) => {
  const nodes = fc.array(tie('node'), { minLength: 2, maxLength: 3 })
  const call = fc
    .constantFrom(
      "'same'",
      "'same'",
      "'on ' + x",
      "'at ' + Date.now()",
      "'draw ' + Math.random()",
      "'count ' + counter++",
      "'spent ' + budget.spent()",
    )
    .map((prompt) => `async (x) => ask(${prompt})`)
  return {
    node: fc.oneof(
      { maxDepth: 3, depthSize: 'medium' },
      call,
      nodes.map((all) => `async (x) => { for (const f of [${all}]) x = await f(x); return x }`),
      nodes.map((all) => `async (x) => join(await parallel([${all}].map((f) => () => f(x))))`),
      nodes.map((all) => `async (x) => join(await pipeline([x, x + '!'], ${all}))`),
      nodes.map((all) => `async (x) => Promise.race([${all}].map((f) => f(x)))`),
      tie('node').map(
        (job) => `async (x) => {
          const queue = [1, 2, 3], done = []
          await Promise.all(['A', 'B'].map(async (worker) => { while (queue.length) done.push(worker + await (${job})(worker + queue.shift())) }))
          return join(done)
        }`,
      ),
    ),
  }
})

const wrap = (root) => `
  let counter = 0
  const seen = []
  const join = (parts) => parts.join('+').slice(-60)
  const ask = async (prompt) => {
    const answer = await agent(prompt)
    seen.push([prompt, answer])
    return answer.split('|')[0]
  }
  return { value: await (${root})('start'), seen, end: [Date.now(), Math.random(), counter] }`

test('random scripts, stopped at random points, never pay twice, never mix results up, and replay the same', async () => {
  let delays = []
  let serial = 0
  const provider = answeringProvider(async (request) => {
    const mine = ++serial
    const delay = delays[mine % delays.length]
    const aborted = delay > 0 && (await Promise.race([sleep(delay), untilAborted(request)]))
    return (
      aborted || {
        stopReason: 'completed',
        text: `${mine}|${request.prompt}`,
        usage: { inputTokens: 1, outputTokens: 1 },
      }
    )
  })
  const { runtime, start } = await openRuntime({ provider })

  const property = fc.asyncProperty(
    scripts,
    fc.array(fc.nat(3), { minLength: 1, maxLength: 7 }),
    fc.array(fc.integer({ min: 2, max: 40 }), { maxLength: 3 }),
    fc.integer({ min: 1, max: 6 }),
    async (root, timings, stops, maxConcurrentAgents) => {
      delays = timings
      const finished = new Set()
      let earlier
      const attempt = async (stopAfter) => {
        const keys = []
        const repeated = []
        const reused = new Set()
        const expected = [...finished]
        let count = 0
        const stop = new AbortController()
        const onEvent = (event) => {
          if (event.type === 'agent-queued') keys[event.seq] = event.key
          if (event.type === 'agent-reused') reused.add(keys[event.seq])
          if (event.type === 'agent-start' && finished.has(keys[event.seq])) repeated.push(event.label)
          if (event.type === 'agent-end' && event.outcome === 'completed') finished.add(keys[event.seq])
          if (++count === stopAfter) stop.abort()
        }
        const options = { onEvent, signal: stop.signal, settings: { limits: { maxConcurrentAgents } } }
        const outcome = await (
          await (earlier ? runtime.workflows.resume(earlier, options) : start(wrap(root), options))
        ).result
        earlier = outcome.runId
        expect(repeated).toEqual([])
        // Had a reading or an order shifted, a finished call would have come back under another prompt.
        const lost =
          outcome.stopReason === 'completed'
            ? expected.filter((key) => delivered.has(key) && !reused.has(key))
            : []
        expect(lost).toEqual([])
        return { outcome, keys }
      }

      const delivered = new Set()
      const noteDelivered = runtime.workflows.subscribe(
        ((keys) => (event) => {
          if (event.type === 'agent-queued') keys[event.seq] = event.key
          if (event.type === 'results-delivered') for (const seq of event.seqs) delivered.add(keys[seq])
        })([]),
      )
      for (const stopAfter of stops) await attempt(stopAfter)
      const { outcome } = await attempt()
      noteDelivered()
      expect(outcome).toMatchObject({ stopReason: 'completed', failures: [] })

      const { seen } = outcome.value
      expect(seen.filter(([prompt, answer]) => !answer.endsWith(`|${prompt}`))).toEqual([])
      expect(new Set(seen.map(([, answer]) => answer)).size).toBe(seen.length)

      const paid = serial
      const replay = await (await runtime.workflows.resume(earlier)).result
      expect(replay.value).toEqual(outcome.value)
      expect(serial).toBe(paid)
    },
  )
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 20_260_101),
    numRuns: Number(process.env.RUNS ?? 50),
  })
})
