import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { Store } from '../../src/store/store.ts'
import { until } from '../support/cli.ts'
import { answeringProvider, promptProvider, untilAborted } from '../support/prompt-provider.ts'
import { openRuntime } from '../support/runtime.ts'

const never = () => new Promise(() => {})
const typesOf = (events) => events.map(({ type }) => type)

/** A provider whose one start finishes when the test says so. */
function slowStart() {
  const start = {}
  const provider = answeringProvider(never, {
    start: (request) => new Promise((resolve, reject) => Object.assign(start, { request, resolve, reject })),
  })
  const child = { id: 'late', result: never(), dispose: vi.fn(async () => {}) }
  return { provider, start, child }
}

/** The sandbox's workers, as Node announces them. */
function watchWorkers() {
  const workers = []
  const note = (worker) => workers.push(worker)
  process.on('worker', note)
  onTestFinished(() => process.off('worker', note))
  return { kill: () => Promise.all(workers.splice(0).map((worker) => worker.terminate())) }
}

describe('cancellation', () => {
  test('straight after the start, nothing of the script takes effect', async () => {
    const { start, provider, events } = await openRuntime()
    const run = await start("log('ran'); await agent('say a')")
    run.cancel('enough')
    expect(await run.result).toMatchObject({
      stopReason: 'cancelled',
      error: 'enough',
      errorCode: 'CANCELLED',
      agentsStarted: 0,
    })
    expect(provider.seen.started).toEqual([])
    expect(typesOf(events)).toEqual(['start', 'end'])
  })

  test('a signal that has already fired refuses the start', async () => {
    const { start, events } = await openRuntime()
    await expect(start('return 1', { signal: AbortSignal.abort() })).rejects.toMatchObject({
      code: 'CANCELLED',
    })
    expect(events).toEqual([])
  })

  test('a controller in place of its signal is refused before a run is recorded', async () => {
    const { start, place } = await openRuntime()
    await expect(start('return 1', { signal: new AbortController() })).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringContaining('controller.signal'),
    })
    const store = new Store(place.env.FANFOLD_HOME)
    expect(store.db.all('SELECT id FROM runs')).toEqual([])
    store.close()
  })

  test('a call that waits for a slot never requests a child, and each start has exactly one end', async () => {
    const { start, provider, ofType, events } = await openRuntime({ limits: { maxConcurrentAgents: 2 } })
    const stop = new AbortController()
    const run = await start("await parallel([1, 2, 3, 4].map(() => () => agent('hang')))", {
      signal: stop.signal,
    })
    await until(() => ofType('agent-start').length === 2)
    stop.abort()
    expect((await run.result).agents).toEqual({ completed: 0, failed: 0, cancelled: 4, reused: 0 })
    expect(provider.seen.started).toHaveLength(2)
    expect(ofType('agent-end').map(({ seq, outcome }) => [seq, outcome])).toEqual([
      [1, 'cancelled'],
      [2, 'cancelled'],
    ])
    expect(events.at(-1).type).toBe('end')
  })

  test('a call that races it is refused', async () => {
    const { start, provider, ofType } = await openRuntime()
    const run = await start(
      "await agent('say a'); log('now'); log('dropped'); phase('dropped'); await agent('say b')",
      {
        onEvent: (event) => event.type === 'log' && run.cancel(),
      },
    )
    expect(await run.result).toMatchObject({ stopReason: 'cancelled', agentsStarted: 1 })
    expect(provider.seen.started).toEqual(['say a'])
    expect([...ofType('log'), ...ofType('phase')].map(({ message }) => message)).toEqual(['now'])
  })

  test('completion that races it reports cancelled, and the first reason stands', async () => {
    const { start } = await openRuntime()
    const run = await start("await agent('say a'); log('last'); return 1", {
      onEvent(event) {
        if (event.type === 'log') for (const reason of ['first', 'second']) run.cancel(reason)
      },
    })
    expect(await run.result).toMatchObject({ stopReason: 'cancelled', value: null, error: 'first' })
  })

  test('in mid-start it aborts the start, and disposes the fresh child before the end', async () => {
    const { provider, start: pending, child } = slowStart()
    const { start, events } = await openRuntime({ provider })
    const run = await start("await agent('a')")
    await until(() => pending.request)
    run.cancel()
    expect(pending.request.signal.aborted).toBe(true)
    pending.resolve(child)
    expect((await run.result).unconfirmed).toBeUndefined()
    expect(child.dispose).toHaveBeenCalledOnce()
    expect(typesOf(events)).toEqual(['start', 'agent-queued', 'agent-abandoned', 'end'])
  })

  test('from inside a start, it still disposes that child', async () => {
    const provider = answeringProvider(
      (request) => (request.report({ type: 'tool', name: 'read' }), untilAborted(request)),
      { metersRequests: true },
    )
    const run = await (
      await openRuntime({ provider })
    ).start("await agent('a')", { onEvent: ({ type }) => type === 'agent-tool' && run.cancel() })
    expect((await run.result).stopReason).toBe('cancelled')
    expect(provider.seen).toMatchObject({ open: 0, disposals: 1 })
  })

  test('a start that is refused afterwards reads as cancellation', async () => {
    const { provider, start: pending } = slowStart()
    const run = await (await openRuntime({ provider })).start("await agent('a')")
    await until(() => pending.request)
    run.cancel()
    pending.reject(new Error('too late'))
    expect(await run.result).toMatchObject({
      stopReason: 'cancelled',
      failures: [],
      agents: { cancelled: 1 },
    })
  })

  test('so does a result that is rejected afterwards', async () => {
    const provider = answeringProvider((request) =>
      untilAborted(request).then(() => Promise.reject(new Error('gone'))),
    )
    const run = await (await openRuntime({ provider })).start("await agent('a')")
    await until(() => provider.seen.open)
    run.cancel()
    expect(await run.result).toMatchObject({
      stopReason: 'cancelled',
      failures: [],
      agents: { cancelled: 1 },
    })
  })

  test('a child that is published after the grace is disposed unannounced', async () => {
    const { provider, start: pending, child } = slowStart()
    const { start, ofType } = await openRuntime({ provider, limits: { disposeGraceMs: 20 } })
    const run = await start("await agent('a')")
    await until(() => pending.request)
    run.cancel()
    expect(await run.result).toMatchObject({ stopReason: 'cancelled', unconfirmed: ['a'] })
    pending.resolve(child)
    await until(() => child.dispose.mock.calls.length === 1)
    expect(ofType('agent-start')).toEqual([])
  })

  test("a child that ignores everything is force-settled, with its end before the run's, and reported", async () => {
    const provider = answeringProvider(never, {
      start: async () => ({ id: 'deaf', result: never(), dispose: never }),
    })
    const { start, events, ofType } = await openRuntime({ provider, limits: { disposeGraceMs: 20 } })
    const run = await start("await agent('a')")
    await until(() => ofType('agent-start').length)
    run.cancel()
    const outcome = await run.result
    expect(outcome).toMatchObject({ stopReason: 'cancelled', agentsStarted: 1, unconfirmed: ['a'] })
    expect(outcome.warnings[0]).toMatch(/may still be running.*deaf/)
    expect(ofType('agent-end')).toMatchObject([{ outcome: 'cancelled', childId: 'deaf' }])
    expect(events.at(-1).type).toBe('end')
  })

  test('it stops a script that is spinning', async () => {
    const { start, ofType } = await openRuntime({ limits: { syncTimeoutMs: 600_000 } })
    const run = await start("await agent('say a'); for (;;) {}")
    await until(() => ofType('results-delivered').length)
    await run.dispose()
    expect((await run.result).stopReason).toBe('cancelled')
  })
})

describe('children', () => {
  test('a result that is ready at the start is delivered after the start event', async () => {
    const ready = {
      id: 'c',
      result: Promise.resolve({ stopReason: 'completed', text: 'early' }),
      dispose: async () => {},
    }
    const { run, events } = await openRuntime({
      provider: answeringProvider(never, { start: async () => ready }),
    })
    expect((await run("phase('P'); return await agent('a', { label: 'L' })")).value).toBe('early')
    const facts = { seq: 1, label: 'L', phase: 'P', childId: 'c' }
    expect(events.filter(({ childId }) => childId)).toMatchObject([
      { type: 'agent-start', ...facts },
      { type: 'agent-end', ...facts, outcome: 'completed' },
    ])
  })

  test('a rejected start emits neither agent event, and its reason is recorded', async () => {
    const { run, events } = await openRuntime()
    const outcome = await run("await agent('nostart')")
    expect(outcome).toMatchObject({
      errorCode: 'AGENT_START',
      failures: [{ reason: expect.stringContaining('cannot start') }],
    })
    expect(typesOf(events)).toEqual(['start', 'agent-queued', 'agent-abandoned', 'end'])
  })

  test('those that nobody awaits are reaped before the end, even if they reject', async () => {
    const provider = answeringProvider((request) =>
      request.prompt === 'quick' ? 'ok' : untilAborted(request).then(() => Promise.reject(new Error('late'))),
    )
    const { run } = await openRuntime({ provider })
    expect(await run("agent('a'); agent('b'); return await agent('quick')")).toMatchObject({
      value: 'ok',
      agents: { completed: 1, cancelled: 2 },
    })
    expect(provider.seen.open).toBe(0)
  })

  test('pending starts are aborted before the end of a run that completes', async () => {
    const provider = answeringProvider(() => 'ok')
    const answer = provider.start
    let slow
    provider.start = (request) =>
      request.prompt === 'slow'
        ? untilAborted((slow = request)).then(() => Promise.reject(new Error('x')))
        : answer(request)
    let abortedAtEnd
    const onEvent = ({ type }) => type === 'end' && (abortedAtEnd = slow.signal.aborted)
    const outcome = await (
      await openRuntime({ provider })
    ).run("agent('slow'); return await agent('quick')", { onEvent })
    expect([outcome.value, abortedAtEnd]).toEqual(['ok', true])
  })

  test('a disposal that throws does not hang the script', async () => {
    const dispose = () => {
      throw new Error('stuck')
    }
    const start = async () => ({
      id: 'c',
      result: Promise.resolve({ stopReason: 'completed', text: 'ok' }),
      dispose,
    })
    const { run } = await openRuntime({
      provider: answeringProvider(never, { start }),
      limits: { maxConcurrentAgents: 1 },
    })
    expect(await run("return [await agent('a'), await agent('b')]")).toMatchObject({
      value: ['ok', 'ok'],
      unconfirmed: ['a', 'b'],
    })
  })

  test('a schema child without a value, or with a wrong one, fails with the reason', async () => {
    const { run } = await openRuntime()
    const schema = "{ schema: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] } }"
    const outcome = await run(
      `return [await agent('say prose', ${schema}), await agent('json {"n":"x"}', ${schema})]`,
    )
    expect(outcome).toMatchObject({ value: [null, null], agents: { failed: 2 } })
    expect(outcome.failures.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('without the structured answer'),
      expect.stringContaining('does not match'),
    ])
  })

  test.for([
    undefined,
    { stopReason: 'completed', text: 5 },
    { stopReason: 'completed', text: '', structured: { at: new Date() } },
  ])('a result that is not plain data is fatal: %o', async (result) => {
    const { run } = await openRuntime({ provider: answeringProvider(() => result) })
    expect((await run("await agent('a')")).errorCode).toBe('AGENT_RESULT')
  })

  test('timeoutMs fails one child, keeps its partial output, and the run goes on', async () => {
    const { run, provider } = await openRuntime()
    const outcome = await run(
      "return [await agent('hang', { timeoutMs: 30 }), await agent('say b', { timeoutMs: 600000 })]",
    )
    expect(outcome).toMatchObject({
      value: [null, 'b'],
      failures: [{ label: 'hang', reason: expect.stringContaining('timeoutMs') }],
    })
    expect(provider.seen.open).toBe(0)
  })

  test('every null has a reason', async () => {
    const { run } = await openRuntime()
    const outcome = await run(
      "return await parallel([() => agent('stop refusal'), () => agent('stop max-tokens'), () => { throw new Error('boom') }])",
    )
    expect(outcome.value).toEqual([null, null, null])
    expect(outcome.failures.map(({ reason }) => reason)).toEqual(
      [/boom/, /refus/, /token limit/].map((pattern) => expect.stringMatching(pattern)),
    )
  })

  test('the label is the first line of the prompt, 48 characters at most', async () => {
    const { run, ofType } = await openRuntime({ provider: answeringProvider(() => '') })
    await run("await agent('\\n  First\\r\\nsecond'); await agent('x'.repeat(100))")
    expect(ofType('agent-start').map(({ label }) => label)).toEqual(['First', `${'x'.repeat(47)}…`])
  })

  test('by default 16 in-process children run at once', async () => {
    const provider = promptProvider()
    const run = await (
      await openRuntime({ provider })
    ).start("await parallel(Array.from({ length: 40 }, () => () => agent('hang')))")
    await until(() => provider.seen.open >= 16)
    await run.dispose()
    expect(provider.seen.peak).toBe(16)
  })
})

describe('the end of a run', () => {
  test('a script that waits on nothing fails at once', async () => {
    const { run } = await openRuntime()
    expect((await run("await agent('say a'); await new Promise(() => {})")).errorCode).toBe('SCRIPT_STUCK')
  })

  test('a result that is not JSON is explained, however long its path', async () => {
    const { run } = await openRuntime()
    expect((await run("return { ['a'.repeat(20000)]: NaN }")).error).toContain('NaN')
  })

  test('a loop around refused calls ends', async () => {
    const { run } = await openRuntime({ limits: { maxTotalAgents: 1, syncTimeoutMs: 200 } })
    expect((await run("for (;;) try { await agent('say a') } catch {}")).errorCode).toBe('SCRIPT_TIMEOUT')
  })

  test('the timeout ends it as an error that the script cannot catch', async () => {
    const { run, provider } = await openRuntime({ timeoutMs: 100 })
    expect(await run("try { await agent('hang') } catch {} return 1")).toMatchObject({
      stopReason: 'error',
      errorCode: 'TIMEOUT',
    })
    expect(provider.seen.open).toBe(0)
  })

  test('a fatal result ends it whatever the script catches, and admits nobody else', async () => {
    const fatal = { code: 'AUTH_FAILED', message: 'The key is dead.' }
    const provider = answeringProvider(() => ({ stopReason: 'error', text: '', fatal }))
    const { run } = await openRuntime({ provider, limits: { maxConcurrentAgents: 1 } })
    const outcome = await run(
      "await parallel(Array.from({ length: 50 }, () => () => agent('a').catch(() => null))); return 1",
    )
    expect(outcome).toMatchObject({
      stopReason: 'error',
      errorCode: 'AUTH_FAILED',
      agents: { failed: 1, cancelled: 49 },
    })
    expect(provider.seen.started).toHaveLength(1)
  })

  test('racing disposals dispose each child once, and a late one still resolves', async () => {
    const provider = promptProvider({ disposeMs: 20 })
    const run = await (await openRuntime({ provider })).start("await agent('hang')")
    await until(() => provider.seen.open)
    await Promise.all([run.dispose(), run.dispose()])
    await run.dispose()
    expect(provider.seen).toMatchObject({ disposals: 1, open: 0 })
  })

  test('cancelling or disposing a settled run changes nothing and arms no timer', async () => {
    const { start, ofType } = await openRuntime()
    const run = await start("return await agent('say a')")
    await run.result
    const setTimer = vi.spyOn(globalThis, 'setTimeout')
    onTestFinished(() => setTimer.mockRestore())
    run.cancel()
    await run.dispose()
    expect(setTimer).not.toHaveBeenCalled()
    expect(await run.result).toMatchObject({ stopReason: 'completed', value: 'a' })
    expect(ofType('end')).toHaveLength(1)
  })

  test('a listener that throws disturbs nothing', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
    onTestFinished(() => warn.mockRestore())
    const onEvent = () => {
      throw new Error('listener')
    }
    expect((await (await openRuntime()).run("return await agent('say a')", { onEvent })).value).toBe('a')
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('listener'), 'FanfoldWarning')
  })

  test('closing the runtime cancels its runs, and refuses new ones', async () => {
    const { runtime, start, provider } = await openRuntime()
    const run = await start("await agent('hang')")
    await until(() => provider.seen.open)
    await runtime.close()
    expect([(await run.result).stopReason, provider.seen.open]).toEqual(['cancelled', 0])
    await expect(start('return 1')).rejects.toMatchObject({ code: 'DRAINING' })
  })
})

describe('when the worker dies', () => {
  test('the run goes on in another, and nothing is paid for or announced twice', async () => {
    const workers = watchWorkers()
    const provider = answeringProvider(async ({ prompt }) => {
      if (prompt.startsWith('second')) await workers.kill()
      return prompt
    })
    const { run, ofType } = await openRuntime({ provider })
    const outcome = await run(
      "log('once'); const n = Math.random(); const a = await agent('first'); return [a, await agent('second ' + n), n]",
    )
    expect(outcome.value).toEqual(['first', `second ${outcome.value[2]}`, expect.any(Number)])
    expect([provider.seen.started.length, ofType('log').length]).toEqual([2, 1])
  })

  test('after cancellation, the run is still cancelled', async () => {
    const workers = watchWorkers()
    const provider = promptProvider({ disposeMs: 50 })
    const run = await (await openRuntime({ provider })).start("await agent('hang')")
    await until(() => provider.seen.open)
    run.cancel()
    await Promise.all([workers.kill(), sleep(1)])
    expect(await run.result).toMatchObject({ stopReason: 'cancelled', agentsStarted: 1 })
  })
})
