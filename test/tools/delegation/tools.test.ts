import { describe, expect, test } from 'vitest'
import { until } from '../../support/cli.ts'
import { delegationRig, gate, manualProvider } from '../../support/delegation.ts'

const TASK = { description: 'look', prompt: 'task' }
const JOB = { ...TASK, run_in_background: true }
const DELEGATION_TOOLS = [
  'workflow',
  'subagent',
  'subagent_fork',
  'job_output',
  'job_list',
  'job_kill',
  'send_message',
  'interrupt_agent',
  'list_agents',
]

async function external({ delegation = {}, ...overrides } = {}) {
  const manual = manualProvider(overrides)
  const rig = await delegationRig(undefined, {
    providers: [manual],
    provider: 'manual',
    config: { delegation },
  })
  const root = await rig.parent()
  const child = (index = 0) => until(() => manual.started[index])
  const finishJob = async (result = { stopReason: 'completed', text: 'done' }) => {
    const live = root.mailbox.jobs.live
    const { jobId } = await root.call('subagent', JOB)
    manual.started.at(-1).end(result)
    await until(() => root.mailbox.jobs.live === live)
    return jobId
  }
  return { ...rig, manual, root, child, finishJob }
}

describe('the set of tools', () => {
  test('the default one offers foreground, job and continuable delegation', async () => {
    const root = await (await delegationRig()).parent()
    expect(root.names).toEqual(['read', 'list', 'search', ...DELEGATION_TOOLS])
    expect(await root.wait('task')).toEqual({
      kind: 'foreground',
      runId: expect.any(String),
      output: 're: task',
    })
    expect((await root.call('subagent_fork', TASK)).kind).toBe('foreground')
    expect(await root.call('subagent_fork', JOB)).toEqual({ kind: 'background', jobId: 'subagent-1' })
    expect((await root.call('subagent', TASK)).kind).toBe('continuable')
    expect(await root.call('list_agents')).toHaveLength(1)
  })

  test('siblings are offered the same bytes, and few of them', async () => {
    const { model, parent } = await delegationRig()
    const root = await parent()
    await Promise.all([root.wait('one'), root.wait('two')])
    const [first, second] = model.requests.map(({ body }) => JSON.stringify(body.tools))
    expect(first).toBe(second)
    const offered = root.tools.filter(({ name }) => DELEGATION_TOOLS.includes(name))
    expect(JSON.stringify(offered).length).toBeLessThan(6000)
  })

  test('config can keep them from children, remove one, and forbid the background', async () => {
    const tools = { subagent: { enableRunInBackground: false }, subagent_fork: false }
    const { model, parent } = await delegationRig(undefined, {
      config: { delegation: { inChildren: false, tools } },
    })
    const root = await parent()
    expect(root.names).not.toContain('subagent_fork')
    await expect(root.call('subagent', JOB)).rejects.toThrow('run_in_background')
    expect((await root.call('subagent', TASK)).kind).toBe('foreground')
    expect(model.requests[0].tools).toEqual(['read', 'list', 'search'])
  })

  test('a tool exists only while its provider does', async () => {
    const config = { delegation: { tools: { outside: { provider: 'manual' } } } }
    const { runtime, parent } = await delegationRig(undefined, { config })
    expect((await parent('before')).names).not.toContain('outside')
    const remove = runtime.subagents.register(manualProvider())
    const during = await parent('during')
    remove()
    await expect(during.call('outside', TASK)).rejects.toThrow('NO_PROVIDER')
  })

  test('a tool bound to an agent type gives its persona, model, tools and grants to that child only', async () => {
    const critic = {
      description: 'Finds faults.',
      persona: 'Be harsh.',
      model: 'small',
      tools: ['read', 'write'],
      allow: [],
    }
    const config = { agentTypes: { critic }, delegation: { tools: { review: { agentType: 'critic' } } } }
    const { model, parent } = await delegationRig(undefined, { config, allow: ['write'] })
    const root = await parent()
    await root.wait('judge', 'review')
    await root.wait('plain')
    expect(root.tools.find(({ name }) => name === 'review').description).toMatch(/^Finds faults\./)
    expect(model.requests[0]).toMatchObject({
      model: 'small',
      tools: ['read'],
      system: expect.stringContaining('Be harsh.'),
    })
    expect(model.requests[1].system).not.toContain('Be harsh.')
  })

  test('a control that the provider lacks is refused before anything starts', async () => {
    const { manual, root } = await external({ delegation: { tools: { subagent: { maxDepth: 1 } } } })
    await expect(root.call('subagent', JOB)).rejects.toThrow('UNSUPPORTED_CAPABILITY')
    expect([manual.started, await root.call('job_list')]).toEqual([[], []])
  })

  test.each([
    [{ review: { agentType: 'missing' } }, 'UNKNOWN_AGENT_TYPE'],
    [{ read: {} }, 'CONFIG_INVALID'],
  ])('the binding %j is refused', async (tools, code) => {
    const { parent } = await delegationRig(undefined, { config: { delegation: { tools } } })
    await expect(parent()).rejects.toMatchObject({ code })
  })

  test('a filter may name a tool that the grants withhold, but no unknown one', async () => {
    const { parent } = await delegationRig()
    expect((await parent('a', { toolFilter: { allow: ['read', 'shell'] } })).names).toEqual(['read'])
    await expect(parent('b', { toolFilter: { deny: ['constructor'] } })).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringMatching(/"constructor".*read, list/),
    })
  })

  test('delegating counts as a write only where the grants allow changes', async () => {
    const { parent } = await delegationRig()
    const writers = async (grants) =>
      (await parent(grants[0], { grants })).tools
        .filter(({ name, effect }) => effect === 'write' && DELEGATION_TOOLS.includes(name))
        .map(({ name }) => name)
    expect(await writers(['shell'])).toEqual([])
    expect(await writers(['write'])).toEqual(['workflow', 'subagent', 'subagent_fork', 'send_message'])
  })
})

describe('foreground calls', () => {
  test('one that does not complete is an error with reason, diagnostic and partial text, and is disposed', async () => {
    const { root, child } = await external()
    const call = root.call('subagent', TASK)
    ;(await child()).end({ stopReason: 'max-tokens', diagnostic: 'too long', text: 'half' })
    await expect(call).rejects.toThrow(/max-tokens: too long\n.*\nhalf$/)
    expect((await child()).disposed).toBe(true)
  })

  test('disposing the parent stops the child, and waits for it', async () => {
    const { root, child } = await external()
    const call = root.call('subagent', TASK).catch(() => 'stopped')
    const started = await child()
    await root.dispose()
    expect([started.disposed, await call]).toEqual([true, 'stopped'])
  })

  test('a long answer comes in pages, with nothing lost', async () => {
    const { root, child } = await external({ delegation: { maxResultChars: 101 } })
    const text = '😀'.repeat(120)
    const call = root.call('subagent', TASK)
    ;(await child()).end({ stopReason: 'completed', text })
    const { output, rest: first } = await call
    const pages = [output]
    for (let rest = first; rest;) {
      const page = await root.call(rest.tool, { job_id: rest.job_id, offset: rest.offset })
      pages.push(page.text)
      rest = page.rest
    }
    expect(pages).toEqual(['😀'.repeat(50), '😀'.repeat(50), '😀'.repeat(20)])
    expect(root.takeNotices()).toEqual([])
  })
})

describe('subagent jobs', () => {
  test('one settles only after its child is disposed, and a wait that times out is no error', async () => {
    const disposal = gate()
    const { root, child } = await external({ onDispose: () => disposal })
    const { jobId: job_id } = await root.call('subagent', JOB)
    ;(await child()).end({ stopReason: 'completed', text: 'answer' })
    expect((await root.call('job_output', { job_id, wait: true, timeout_ms: 20 })).job.status).toBe('running')
    disposal.open()
    expect(await root.call('job_output', { job_id, wait: true })).toMatchObject({
      text: 'answer',
      job: { id: job_id, kind: 'subagent', label: 'look', status: 'completed' },
    })
  })

  test('a killed one ends as killed, with no notice', async () => {
    const { root } = await external()
    const { jobId: job_id } = await root.call('subagent', JOB)
    expect(await root.call('job_kill', { job_id })).toMatchObject({ outcome: 'cancellation-requested' })
    expect(await root.settled()).toEqual([])
    expect(await root.call('job_list')).toMatchObject([{ status: 'killed' }])
  })

  test('a failed one keeps its reason and its partial output', async () => {
    const { root, finishJob } = await external()
    const job_id = await finishJob({ stopReason: 'refusal', diagnostic: 'no', text: 'evidence' })
    expect(await root.call('job_output', { job_id })).toMatchObject({
      text: 'evidence',
      job: { status: 'failed', detail: 'refusal: no' },
    })
  })

  test('a disposal that fails makes it failed, and the teardown of its owner too', async () => {
    const { root, finishJob } = await external({ onDispose: () => Promise.reject(new Error('still there')) })
    const job_id = await finishJob()
    expect(await root.call('job_output', { job_id })).toMatchObject({
      text: 'done',
      job: { status: 'failed' },
    })
    await expect(root.dispose()).rejects.toMatchObject({ code: 'TEARDOWN_FAILED' })
  })

  test('the eleventh is refused before the provider hears of it', async () => {
    const { manual, root } = await external()
    const results = await Promise.allSettled(Array.from({ length: 11 }, () => root.call('subagent', JOB)))
    expect(results.at(-1).reason.message).toContain('JOB_LIMIT')
    expect(manual.started).toHaveLength(10)
  })

  test('a sibling can neither see, read nor kill it', async () => {
    const { parent, root, child } = await external()
    const { jobId: job_id } = await root.call('subagent', JOB)
    const sibling = await parent('sibling')
    expect(await sibling.call('job_list')).toEqual([])
    for (const tool of ['job_output', 'job_kill']) {
      await expect(sibling.call(tool, { job_id })).rejects.toThrow('UNAUTHORIZED')
    }
    expect((await child()).request.signal.aborted).toBe(false)
  })

  test('an agent that could not collect one cannot start one', async () => {
    const root = await (await delegationRig()).parent('root', { toolFilter: { deny: ['job_output'] } })
    await expect(root.call('subagent_fork', JOB)).rejects.toThrow('no job_output tool')
  })

  test('notices point to job_output, and wake the owner three times until there is input', async () => {
    const { root, finishJob } = await external()
    const wakes = []
    for (let count = 1; count <= 4; count++) {
      await finishJob()
      wakes.push(root.mailbox.claimWake() && root.takeNotices()[0])
    }
    expect(wakes.map(Boolean)).toEqual([true, true, true, false])
    expect(wakes[0]).toMatch(
      /"id":"subagent-1","kind":"subagent","label":"look","status":"completed".*job_output/,
    )
    root.mailbox.gotInput()
    expect(root.mailbox.claimWake()).toBe(true)
  })

  test('quiet notices wake no one, but an unattended owner gets them once all its work is over', async () => {
    const { root, child, finishJob } = await external({ delegation: { completionDelivery: 'quiet' } })
    await root.call('subagent', JOB)
    await finishJob()
    expect(root.mailbox.claimUnattendedWake()).toBe(false)
    const waking = root.nextWake(new AbortController().signal)
    ;(await child()).end({ stopReason: 'completed', text: '' })
    expect([await waking, root.takeNotices().length]).toEqual([true, 2])
  })
})
