import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { until } from '../support/cli.ts'
import { answeringProvider, untilAborted } from '../support/prompt-provider.ts'
import { openRuntime } from '../support/runtime.ts'

const FAILED = { stopReason: 'error', text: 'half', diagnostic: 'It broke.' }

/** Children echo their prompt. Prompts in `failing` fail, those in `hanging` hang, and those that start with "write" write. */
async function world(options = {}) {
  const [failing, hanging] = [new Set(), new Set()]
  const answer = (request) => {
    const { prompt, report } = request
    if (prompt.startsWith('write')) report({ type: 'write' })
    if (hanging.has(prompt)) return untilAborted(request)
    return failing.has(prompt)
      ? FAILED
      : {
          stopReason: 'completed',
          text: `<${prompt}>`,
          usage: { inputTokens: 7, outputTokens: 3, costUsd: 0.01 },
        }
  }
  const provider = answeringProvider(answer, {
    reportsWrites: true,
    continuesChildren: true,
    ...options.traits,
  })
  const opened = await openRuntime({ provider, ...options })
  /** Cancels a run once the child with this prompt has started. */
  const cutOffAt = async (prompt, begin) => {
    hanging.add(prompt)
    const before = provider.seen.started.length
    const run = await begin()
    await until(() => provider.seen.started.includes(prompt, before))
    await run.dispose()
    hanging.delete(prompt)
    return run.result
  }
  return { ...opened, failing, hanging, cutOffAt }
}

const sequence = (...prompts) =>
  `const out = []; for (const p of ${JSON.stringify(prompts)}) out.push(await agent(p)); return out`

describe('what a resume pays for', () => {
  const pipelineOf = (second) => `return await pipeline(Array.from({ length: 100 }, (_, i) => i),
    (i) => agent('read ' + i),
    (note, i) => note && agent(${second} + note + Math.random() + Date.now()))`

  test('with 1 of 100 items failed, only that item', async () => {
    const { run, resume, failing } = await world()
    failing.add('read 37')
    const first = await run(pipelineOf("'check '"))
    failing.clear()
    const again = await resume(first)
    expect(again.paid).toEqual(['read 37', expect.stringContaining('check <read 37>')])
    expect(again).toMatchObject({
      resumedFrom: first.runId,
      agentsStarted: 200,
      agents: { completed: 2, reused: 198, failed: 0 },
      usage: { inputTokens: 14 },
    })
    expect(again.value.toSpliced(37, 1)).toEqual(first.value.toSpliced(37, 1))
    expect(again.runId).not.toBe(first.runId)
  })

  test('after an edit, only the edited call and what depends on it', async () => {
    const { run, resume } = await world()
    const script = (b) =>
      `const [a, b] = await parallel([() => agent('a'), () => agent('${b}')]); return [await agent('use ' + a), await agent('use ' + b)]`
    const first = await run(script('b'))
    expect((await resume(first, { script: script('B') })).paid).toEqual(['B', 'use <B>'])
  })

  test('nothing for a new position, label, phase or timeout; but for another option or agent type definition', async () => {
    const { run, resume, place } = await world({ config: { agentTypes: { t: { persona: 'One' } } } })
    const first = await run(
      "await agent('a', { label: 'x' }); await agent('b', { model: 'm', effort: 'low' }); await agent('c', { agentType: 't' })",
    )
    const moved =
      "phase('P'); await agent('c', { agentType: 't' }); await agent('b', { effort: 'low', model: 'm' }); await agent('a', { timeoutMs: 9000, phase: 'Q' })"
    expect((await resume(first, { script: moved })).paid).toEqual([])
    expect((await resume(first, { script: "await agent('b', { model: 'n', effort: 'low' })" })).paid).toEqual(
      ['b'],
    )
    const changed = await world({ ...place, config: { agentTypes: { t: { persona: 'Two' } } } })
    expect((await changed.resume(first)).paid).toEqual(['c'])
  })

  test('identical calls keep their own results', async () => {
    let count = 0
    const { run, resume } = await openRuntime({ provider: answeringProvider(() => String(++count)) })
    const first = await run(sequence('same', 'same'))
    expect((await resume(first, { script: sequence('same', 'same', 'same') })).value).toEqual(['1', '2', '3'])
  })

  test('after a tripped cap, the rest, once the cap is raised', async () => {
    const { run, resume } = await world()
    const first = await run(sequence('a', 'b', 'c'), { maxTotalAgents: 2 })
    expect(await resume(first)).toMatchObject({ errorCode: 'AGENT_CAP', paid: [] })
    expect(await resume(first, { settings: { limits: { maxTotalAgents: 3 } } })).toMatchObject({
      stopReason: 'completed',
      paid: ['c'],
    })
  })

  test('nothing for the loser of a race in a finished run', async () => {
    const { run, resume, hanging } = await world()
    hanging.add('slow')
    const first = await run("return await Promise.race([agent('slow'), agent('quick')])")
    expect(await resume(first)).toMatchObject({ value: '<quick>', paid: [] })
  })

  test('nothing for what a later resume of the same run has paid', async () => {
    const { run, resume, failing } = await world()
    failing.add('b')
    const first = await run(sequence('a', 'b'))
    failing.clear()
    await resume(first)
    expect(await resume(first)).toMatchObject({ value: ['<a>', '<b>'], paid: [] })
  })

  test('everything after a dry run, and a dry resume changes nothing', async () => {
    const { run, resume, failing, ofType } = await world()
    failing.add('b')
    const real = await resume(await run(sequence('a', 'b'), { dryRun: true }))
    expect(real.paid).toEqual(['a', 'b'])
    const preview = await resume(real, { dryRun: true, script: sequence('a', 'b', 'c') })
    expect(preview).toMatchObject({ dryRun: true, paid: [], agents: { reused: 1, completed: 2 } })
    expect(
      ofType('agent-rerun')
        .slice(-2)
        .map(({ cause }) => cause),
    ).toEqual(['failed', 'new'])
    expect((await resume(preview)).paid).toEqual(['b', 'c'])
  })

  test('on another provider, even one that can do less or more, only what is left', async () => {
    const capabilities = { outputSchema: false, depthLimit: false, toolFilter: false, persona: false }
    const plain = answeringProvider(({ prompt }) => (prompt === 'b' ? FAILED : 'plain'), {
      name: 'plain',
      capabilities,
    })
    const { run, resume, failing } = await world({ providers: [plain] })
    const script =
      "return await pipeline(['a', 'b'], (p) => agent(p, { tools: ['read'] }).catch(() => agent(p)))"
    expect(await resume(await run(script, { subagentProvider: 'plain' }))).toMatchObject({
      value: ['plain', '<b>'],
      paid: ['b'],
    })

    failing.add('b')
    const first = await run(script)
    expect((await resume(first, { subagentProvider: 'plain' })).value[0]).toBe('<a>')
    expect(plain.seen.started).toEqual(['a', 'b', 'b'])
  })
})

describe('failures', () => {
  test('one that the script retried with success replays as null', async () => {
    let count = 0
    const { run, resume } = await openRuntime({
      provider: answeringProvider(() => (count++ === 0 ? FAILED : 'ok')),
    })
    const first = await run(sequence('flaky', 'flaky'))
    const again = await resume(first)
    expect(again).toMatchObject({
      value: [null, 'ok'],
      paid: [],
      failures: [{ reason: expect.stringContaining('It broke.') }],
    })
    expect((await resume(again)).paid).toEqual([])
  })

  test('one beside an identical call that succeeded is no retry, and runs again', async () => {
    let count = 0
    const { run, resume } = await openRuntime({
      provider: answeringProvider(() => (count++ === 0 ? FAILED : 'ok')),
    })
    const first = await run("return await parallel([() => agent('vote'), () => agent('vote')])")
    expect(await resume(first)).toMatchObject({ value: ['ok', 'ok'], paid: ['vote'] })
  })

  test('keepFailures replays them, for that resume only', async () => {
    const { run, resume, failing } = await world()
    failing.add('a')
    const kept = await resume(await run(sequence('a')), { keepFailures: true })
    expect(kept).toMatchObject({ value: [null], paid: [] })
    expect((await resume(kept)).paid).toEqual(['a'])
  })

  test('a child that was cut off continues, and one that failed starts afresh', async () => {
    const { start, resume, provider, failing, cutOffAt } = await world()
    failing.add('a')
    await resume(await cutOffAt('b', () => start(sequence('a', 'b'))))
    expect(provider.seen.requests.slice(2).map(({ prompt, continueFrom }) => [prompt, continueFrom])).toEqual(
      [
        ['a', undefined],
        ['b', 'child-2'],
      ],
    )
  })
})

describe('readings', () => {
  test('time and budget replay as they ran, and are the present ones from the first live result', async () => {
    const { run, resume, failing } = await world({ budget: { tokens: 1000 } })
    const script =
      "const read = () => [Date.now(), budget.total, budget.spent()]; const r = [read()]; await agent('a'); r.push(read()); await agent('b'); return [...r, read()]"
    failing.add('b')
    const first = await run(script)
    failing.clear()
    await sleep(5)
    const resumedAt = Date.now()
    const { value } = await resume(first, { settings: { budget: { tokens: 5000 } } })
    expect(value.slice(0, 2)).toEqual(first.value.slice(0, 2))
    expect(value[1].slice(1)).toEqual([1000, 10])
    expect(value[2].slice(1)).toEqual([5000, 20])
    expect(value[2][0]).toBeGreaterThanOrEqual(resumedAt)
  })

  test('with no call to replay, a resume starts from the present ones', async () => {
    const { run, resume } = await world({ budget: { tokens: 1000 } })
    const first = await run('return { now: Date.now(), total: budget.total, random: Math.random() }')
    await sleep(5)
    const resumedAt = Date.now()
    const { value } = await resume(first, { settings: { budget: { tokens: 5000 } } })
    expect(value.total).toBe(5000)
    expect(value.now).toBeGreaterThanOrEqual(resumedAt)
    expect(value.random).not.toBe(first.value.random)
  })

  test('a budget covers all resumes', async () => {
    const { run, resume } = await world({ budget: { tokens: 20 } })
    const first = await run(sequence('a', 'b', 'c', 'd'))
    expect(first).toMatchObject({
      errorCode: 'BUDGET_EXHAUSTED',
      usage: { inputTokens: 14, outputTokens: 6 },
    })
    expect(await resume(first)).toMatchObject({ errorCode: 'BUDGET_EXHAUSTED', paid: [] })
    expect(await resume(first, { settings: { budget: { tokens: 30 } } })).toMatchObject({
      errorCode: 'BUDGET_EXHAUSTED',
      paid: ['c'],
    })
  })
})

describe('side effects', () => {
  const script = sequence('before', 'write', 'after')

  test('a writer that completed is reused like any other', async () => {
    const { run, resume } = await world({ allow: ['write'] })
    expect((await resume(await run(script))).paid).toEqual([])
  })

  test('one that was cut off stops the resume, by name, before anything is spent', async () => {
    const { start, resume, cutOffAt } = await world({ allow: ['write'] })
    const first = await cutOffAt('write', () => start(script))
    const stopped = await resume(first, { script: `agent('new'); ${script}` })
    expect(stopped).toMatchObject({ errorCode: 'SIDE_EFFECTS', paid: [] })
    expect(stopped.error).toMatch(/"write" was cut off[^]*--side-effects repeat[^]*--side-effects skip/)
    expect((await resume(stopped)).errorCode).toBe('SIDE_EFFECTS')
    expect((await resume(first, { dryRun: true })).warnings).toEqual([
      expect.stringContaining('"write" was cut off'),
    ])
  })

  test('repeating one that failed makes later results stale', async () => {
    const { run, resume, failing } = await world({ allow: ['write'] })
    failing.add('write')
    const first = await run(script)
    failing.clear()
    expect((await resume(first)).error).toContain('"write" failed')
    expect((await resume(first, { sideEffects: 'repeat' })).paid).toEqual(['write', 'after'])
  })

  test('skipping gives null, and holds for later resumes unless an earlier run is resumed', async () => {
    const { start, resume, cutOffAt } = await world({ allow: ['write'] })
    const first = await cutOffAt('write', () => start(script))
    const skipped = await resume(first, { sideEffects: 'skip' })
    expect(skipped).toMatchObject({
      value: ['<before>', null, '<after>'],
      paid: ['after'],
      failures: [{ reason: expect.stringContaining('Skipped') }],
    })
    expect(await resume(skipped, { sideEffects: 'repeat' })).toMatchObject({
      stopReason: 'completed',
      paid: [],
    })
    expect((await resume(first, { sideEffects: 'repeat' })).paid).toEqual(['write', 'after'])
  })

  test('a stale writer is neither repeated nor reused unasked', async () => {
    const { run, resume } = await world({ allow: ['write'] })
    const first = await run(sequence('write 1', 'write 2', 'check'))
    const stopped = await resume(first, { script: sequence('write 1, edited', 'write 2', 'check') })
    expect(stopped).toMatchObject({
      errorCode: 'SIDE_EFFECTS',
      paid: ['write 1, edited'],
      error: expect.stringContaining('"write 2" is stale'),
    })
    expect(await resume(stopped, { sideEffects: 'skip' })).toMatchObject({
      value: ['<write 1, edited>', '<write 2>', '<check>'],
      paid: ['check'],
    })
  })

  test('staleness is passed on to a resume of the resume', async () => {
    const { run, resume, runtime, cutOffAt } = await world({ allow: ['write'] })
    const first = await run(sequence('write', 'b', 'c'))
    const second = await cutOffAt('b', () =>
      runtime.workflows.resume(first.runId, { script: sequence('write, edited', 'b', 'c') }),
    )
    expect((await resume(second)).paid).toEqual(['b', 'c'])
  })

  test('results that a resume had not reached are passed on', async () => {
    const { run, resume, runtime, cutOffAt } = await world()
    const first = await run(sequence('a', 'b', 'c'))
    const second = await cutOffAt('new', () =>
      runtime.workflows.resume(first.runId, { script: sequence('a', 'new', 'b', 'c') }),
    )
    expect((await resume(second)).paid).toEqual(['new'])
  })

  test('calls issued before a live writer finished are not stale', async () => {
    const { run, resume } = await world({ allow: ['write'] })
    const both = (write) =>
      `return await parallel([() => agent('${write}'), async () => { await agent('a'); return agent('b') }])`
    expect((await resume(await run(both('write')), { script: both('write, edited') })).paid).toEqual([
      'write, edited',
    ])
  })

  test('where writes are not reported, the grant decides', async () => {
    for (const [allow, errorCode] of [
      [['write'], 'SIDE_EFFECTS'],
      [['network'], 'SIDE_EFFECTS'],
      [['shell'], undefined],
      [[], undefined],
    ]) {
      const { run, resume, failing } = await world({ allow, traits: { reportsWrites: false } })
      failing.add('a')
      expect((await resume(await run(sequence('a')))).errorCode).toBe(errorCode)
    }
  })

  test('wider grants make the results of children that did not write stale', async () => {
    const { run, resume } = await world({ allow: ['write'] })
    const first = await run(sequence('write', 'read'))
    expect((await resume(first, { settings: { allow: [] } })).paid).toEqual([])
    expect((await resume(first, { settings: { allow: ['write', 'shell'] } })).paid).toEqual(['read'])
  })

  test('refresh reruns a child whose reads are not known, and passes that on', async () => {
    const { run, resume, runtime, cutOffAt } = await world({ allow: ['write'] })
    const first = await run(sequence('write', 'a', 'b'))
    const second = await cutOffAt('a', () => runtime.workflows.resume(first.runId, { refresh: true }))
    expect((await resume(second)).paid).toEqual(['a', 'b'])
  })
})

test('a live run cannot be resumed, and of two simultaneous resumes one is refused', async () => {
  const { start, runtime, hanging, provider } = await world()
  hanging.add('a')
  const first = await start(sequence('a'))
  await until(() => provider.seen.open)
  await expect(runtime.workflows.resume(first.id)).rejects.toMatchObject({ code: 'RUN_LIVE' })
  await first.dispose()
  const both = await Promise.allSettled([
    runtime.workflows.resume(first.id),
    runtime.workflows.resume(first.id),
  ])
  expect(both.map(({ status, reason }) => reason?.code ?? status).toSorted()).toEqual([
    'RUN_LIVE',
    'fulfilled',
  ])
})

test('a writer whose time ran out while it was starting is not repeated unasked', async () => {
  const provider = answeringProvider(() => 'done')
  const start = (request) => untilAborted(request).then(() => provider.start(request))
  const { run, resume } = await openRuntime({ provider: { ...provider, start }, allow: ['write'] })
  const first = await run("return await agent('deploy', { timeoutMs: 20 })")
  expect(first).toMatchObject({ value: null, agents: { failed: 1 } })
  expect(await resume(first)).toMatchObject({ errorCode: 'SIDE_EFFECTS', paid: [] })
})

test('a call issued while a finished writer is being disposed does not get a stale result', async () => {
  let onDisposal, onRead
  const disposing = new Promise((resolve) => (onDisposal = resolve))
  const read = new Promise((resolve) => (onRead = resolve))
  const provider = answeringProvider(
    ({ prompt, report }) => {
      if (prompt === 'write') report({ type: 'write' })
      return prompt === 'other' ? disposing : prompt
    },
    { reportsWrites: true },
  )
  const start = async (request) => {
    const child = await provider.start(request)
    return request.prompt === 'write' ? { ...child, dispose: () => (onDisposal('other'), read) } : child
  }
  const { run, resume } = await openRuntime({ provider: { ...provider, start } })
  const script =
    "await Promise.all([agent('write'), agent('other').then(() => agent('read')).then(() => log('read'))])"
  const onEvent = ({ type }) => type === 'log' && onRead()
  expect((await resume(await run("await agent('read')"), { script, onEvent })).paid).toEqual([
    'write',
    'other',
    'read',
  ])
})

test('a resume can raise the cap that its run lowered', async () => {
  const { run, resume } = await openRuntime()
  const first = await run("await agent('say a'); await agent('say b')", { maxTotalAgents: 1 })
  expect((await resume(first)).errorCode).toBe('AGENT_CAP')
  expect(await resume(first, { maxTotalAgents: 2 })).toMatchObject({
    stopReason: 'completed',
    paid: ['say b'],
  })
})
