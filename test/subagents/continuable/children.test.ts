import { describe, expect, test, vi } from 'vitest'
import { until } from '../../support/cli.ts'
import { calls, delegationRig, gate, HANG, manualProvider, userTexts } from '../../support/delegation.ts'

/** "hang" never answers, "nest X" starts a child with the prompt X, and "TOOL {…}" calls a tool. */
function obedient({ messages, lastPrompt }) {
  if (messages.at(-1).role === 'tool') return `did: ${messages.at(-1).text}`
  if (lastPrompt.startsWith('hang')) return HANG
  if (lastPrompt.startsWith('nest '))
    return calls('subagent', { description: 'inner', prompt: lastPrompt.slice(5) })
  const [, tool, input] = /^(\w+) (\{.*\})$/.exec(lastPrompt) ?? []
  return tool ? calls(tool, JSON.parse(input)) : `re: ${lastPrompt}`
}

const statuses = async (parent, scope) =>
  (await parent.call('list_agents', { scope })).map(({ status }) => status)

describe('starting', () => {
  test('it returns on acceptance, after which the signal of the call does not matter', async () => {
    const answer = gate()
    const { model, parent } = await delegationRig(() => answer)
    const root = await parent()
    const controller = new AbortController()
    const started = await root.call('subagent', { description: 'look', prompt: 'task' }, controller.signal)
    expect(started).toEqual({ kind: 'continuable', subagentId: expect.any(String) })
    controller.abort()
    await model.asked('task')
    answer.open('found')
    expect(await root.settled()).toEqual([
      {
        type: 'subagent-settled',
        subagentId: started.subagentId,
        label: 'look',
        outcome: 'completed',
        output: 'found',
      },
    ])
  })

  test('a start that is called off leaves nothing behind', async () => {
    const { model, parent } = await delegationRig()
    const root = await parent()
    const controller = new AbortController()
    const starting = root.call('subagent', { description: 'x', prompt: 'task' }, controller.signal)
    controller.abort(new Error('called off'))
    await expect(starting).rejects.toThrow('called off')
    expect([await root.call('list_agents'), model.requests]).toEqual([[], []])
  })

  test('an external provider refuses', async () => {
    const manual = manualProvider()
    const config = {
      delegation: { tools: { subagent: { provider: 'manual', backgroundMode: 'continuable' } } },
    }
    const { parent } = await delegationRig(undefined, { providers: [manual], config })
    await expect((await parent()).child('task')).rejects.toThrow('UNSUPPORTED_CAPABILITY')
    expect(manual.started).toEqual([])
  })
})

describe('messages', () => {
  test('each is one turn, in order, and none steers the turn under way', async () => {
    const first = gate()
    const { model, parent } = await delegationRig((request) =>
      model.requests.length === 1 ? first : obedient(request),
    )
    const root = await parent()
    const id = await root.child('one')
    expect(await root.send(id, 'two')).toEqual({ messageId: expect.any(String) })
    await root.send(id, 'three')
    first.open(calls('read', { path: 'a.txt' }))
    expect(await root.settled()).toMatchObject([{ outcome: 'completed', output: 're: three' }])
    expect(model.requests.map(userTexts)).toEqual([['one'], ['one'], ['one', 'two'], ['one', 'two', 'three']])
  })

  test('sends that race a settlement or a load all arrive once, in order', async () => {
    const { model, parent } = await delegationRig()
    const root = await parent()
    const id = await root.child('0')
    await root.settled()
    await Promise.all(['1', '2', '3'].map((text) => root.send(id, text)))
    const later = Array.from({ length: 12 }, (_, index) => String(index + 4))
    for (const text of later) {
      await root.send(id, text)
      await root.mailbox.changed()
    }
    await root.settled()
    expect(userTexts(model.requests.at(-1))).toEqual(['0', '1', '2', '3', ...later])
    expect(model.requests).toHaveLength(16)
  })

  test('only the live direct parent may send', async () => {
    const { model, parent } = await delegationRig(obedient)
    const [root, other] = [await parent(), await parent('other')]
    const stored = await root.child('quick')
    await root.settled()
    const id = await root.child('nest hang')
    await model.asked('hang')
    const grandchild = (await root.call('list_agents', { scope: 'descendants' })).at(-1).id
    await expect(other.send(id, 'x')).rejects.toThrow('UNAUTHORIZED')
    await expect(other.send(stored, 'x')).rejects.toThrow('UNAUTHORIZED')
    await expect(root.send(grandchild, 'x')).rejects.toThrow('UNAUTHORIZED')
    await root.dispose()
    await parent()
    await expect(root.send(id, 'x')).rejects.toThrow('UNAUTHORIZED')
    await expect(root.call('interrupt_agent', { agent_id: id })).rejects.toThrow('UNAUTHORIZED')
  })

  test('one that cannot be moved to the transcript stays queued', async () => {
    const { model, runtime, parent } = await delegationRig()
    const root = await parent()
    vi.spyOn(runtime.store.sessions, 'append').mockImplementation((_id, entries) => {
      if (entries.length > 0) throw new Error('disk full')
    })
    const id = await root.child('one')
    expect(await root.settled()).toMatchObject([{ outcome: 'error', diagnostic: 'disk full', queued: 1 }])
    vi.restoreAllMocks()
    await root.send(id, 'two')
    await root.settled()
    expect(model.requests.map(userTexts)).toEqual([['one'], ['one', 'two']])
  })

  test('a spent budget uses up no queued message', async () => {
    const first = gate()
    const { parent } = await delegationRig(() => first, { budget: { tokens: 100 } })
    const root = await parent()
    const id = await root.child('one')
    await root.send(id, 'two')
    first.open(calls('list'))
    expect(await root.settled()).toMatchObject([
      { outcome: 'error', diagnostic: expect.stringContaining('budget'), queued: 1 },
    ])
  })
})

describe('interrupts', () => {
  test('one stops the turn for good, and parks the queue until the next send', async () => {
    const { model, parent } = await delegationRig(obedient)
    const root = await parent()
    const id = await root.child('hang')
    const request = await model.asked('hang')
    await root.send(id, 'queued')
    expect(await root.call('interrupt_agent', { agent_id: id })).toEqual({ accepted: true })
    expect(await root.settled()).toMatchObject([{ outcome: 'aborted', output: null, queued: 1 }])
    await until(() => request.signal.aborted)
    expect(model.requests).toHaveLength(1)
    await root.send(id, 'next')
    expect(await root.settled()).toMatchObject([{ outcome: 'completed' }])
    expect(model.requests.map(({ messages }) => messages.at(-1).text)).toEqual([
      'hang',
      expect.stringMatching(/queued$/),
      'next',
    ])
  })

  test('descendants go on, and any ancestor can interrupt them', async () => {
    const { model, parent } = await delegationRig((request) =>
      request.messages.at(-1).role === 'tool' ? HANG : obedient(request),
    )
    const root = await parent()
    const id = await root.child('nest hang')
    const inner = await model.asked('hang')
    await until(() => model.of('nest hang').length === 2)
    expect(await statuses(root, 'descendants')).toEqual(['running', 'running'])
    await root.call('interrupt_agent', { agent_id: id })
    await until(async () => (await statuses(root))[0] === 'idle')
    const rows = await root.call('list_agents', { scope: 'descendants' })
    expect(rows).toEqual([
      { kind: 'child', id, label: 'nest hang', status: 'idle', parent: 'root', depth: 1 },
      { kind: 'child', id: expect.any(String), label: 'inner', status: 'running', parent: id, depth: 2 },
    ])
    expect([inner.signal.aborted, root.mailbox.hasNotices]).toEqual([false, false])

    await root.call('interrupt_agent', { agent_id: rows[1].id })
    await root.settled()
    expect(model.of('nest hang').at(-1).lastPrompt).toContain('"outcome":"aborted"')
    expect(await statuses(root, 'descendants')).toEqual(['ready', 'ready'])
  })

  test('a sibling, a stranger and the target itself are refused, and an unknown target is a no-op', async () => {
    const { model, parent } = await delegationRig(obedient)
    const [root, other] = [await parent(), await parent('other')]
    const id = await root.child('hang')
    expect((await root.wait(`interrupt_agent {"agent_id":"${id}"}`)).output).toContain('UNAUTHORIZED')
    await expect(other.call('interrupt_agent', { agent_id: id })).rejects.toThrow('UNAUTHORIZED')
    await expect(root.call('interrupt_agent', { agent_id: 'root' })).rejects.toThrow('UNAUTHORIZED')
    expect(await root.call('interrupt_agent', { agent_id: 'nobody' })).toEqual({ accepted: true })
    expect((await model.asked('hang')).signal.aborted).toBe(false)
    expect(await statuses(root)).toEqual(['running'])
  })
})

describe('notices', () => {
  test('a settlement tells only of the turns since the child was loaded', async () => {
    const { parent } = await delegationRig(({ lastPrompt }) =>
      lastPrompt === 'one' ? 'first' : { status: 400 },
    )
    const root = await parent()
    const id = await root.child('one')
    await root.settled()
    await root.send(id, 'two')
    expect(await root.nextWake(new AbortController().signal)).toBe(true)
    expect(root.mailbox.take()).toMatchObject([
      { outcome: 'error', output: null, diagnostic: expect.any(String) },
    ])
    expect(await root.nextWake(new AbortController().signal)).toBe(false)
  })

  test.each([
    ['next-step', true],
    ['quiet', false],
  ])('a %s report comes before the settlement, and the turn goes on', async (reportDelivery, wakes) => {
    const answer = gate()
    const { model, parent } = await delegationRig(
      ({ toolResults }) => (toolResults.length > 0 ? answer : calls('report', { output: 'early' })),
      { config: { delegation: { reportDelivery } } },
    )
    const root = await parent()
    await root.child('task')
    await until(() => model.requests.length === 2)
    expect(JSON.parse(model.requests[1].toolResults[0].text)).toEqual({ messageId: expect.any(String) })
    expect(root.mailbox.claimWake()).toBe(wakes)
    answer.open('late')
    expect(await root.settled()).toMatchObject([
      { type: 'subagent-report', output: 'early' },
      { type: 'subagent-settled', output: 'late' },
    ])
  })

  test('a report reaches only the direct parent', async () => {
    const { model, parent } = await delegationRig(obedient)
    const root = await parent()
    const prompt = 'nest report {"output":"psst"}'
    await root.child(prompt)
    expect((await root.settled()).map(({ type }) => type)).toEqual(['subagent-settled'])
    expect(userTexts(model.of(prompt).at(-1)).join()).toMatch(/"subagent-report".*"psst"/)
  })

  test('only a continuable child has report, whatever its filter', async () => {
    const { model, parent } = await delegationRig()
    const root = await parent('root', { toolFilter: { allow: ['subagent'], deny: ['report'] } })
    await root.wait('one-shot')
    await root.child('continuable')
    await root.settled()
    expect(model.requests.map(({ tools }) => tools)).toEqual([['subagent'], ['subagent', 'report']])
  })
})

describe('teardown', () => {
  test('it closes admission and stops the whole tree, which the next load of the parent hears', async () => {
    const { model, parent } = await delegationRig(obedient)
    const root = await parent()
    const id = await root.child('nest hang')
    const inner = await model.asked('hang')
    const disposal = root.dispose()
    await expect(root.send(id, 'late')).rejects.toThrow('DRAINING')
    await disposal
    await until(() => inner.signal.aborted)
    expect(root.mailbox.claimWake()).toBe(false)
    const again = await parent()
    expect(again.mailbox.take()).toMatchObject([{ subagentId: id, outcome: 'aborted' }])
    expect(await statuses(again, 'descendants')).toEqual(['ready', 'ready'])
  })

  test('one that fails reads as an error without output, and fails the teardown above it', async () => {
    const manual = manualProvider({ onDispose: () => Promise.reject(new Error('still there')) })
    const config = { delegation: { tools: { outside: { provider: 'manual' } } } }
    const { parent } = await delegationRig(obedient, { providers: [manual], config })
    const root = await parent()
    await root.child('outside {"description":"x","prompt":"y"}')
    ;(await until(() => manual.started[0])).end({ stopReason: 'completed', text: 'ok' })
    expect(await root.settled()).toMatchObject([
      { outcome: 'error', output: null, diagnostic: expect.stringContaining('still there') },
    ])
    await expect(root.dispose()).rejects.toMatchObject({ code: 'ACTIVATION_TEARDOWN_FAILED' })
  })
})

describe('cold resume', () => {
  const config = {
    agentTypes: { careful: { persona: 'You are careful.', model: 'small', disallowedTools: ['search'] } },
    delegation: { tools: { subagent: { agentType: 'careful' } } },
  }

  async function storedChild(options) {
    const rig = await delegationRig(obedient, options)
    const root = await rig.parent()
    const id = await root.child('first')
    await root.settled()
    await rig.runtime.close()
    const resume = async (settings, narrowed, message = 'second') => {
      const again = await (await rig.reopen(settings)).parent('root', narrowed)
      await again.send(id, message)
      await again.settled()
      return rig.model.requests.at(-1)
    }
    return resume
  }

  test('the child keeps its transcript, persona, model and filter, though its binding is gone', async () => {
    const request = await (await storedChild({ config }))({})
    expect(request.messages.map(({ text }) => text)).toEqual(['first', 're: first', 'second'])
    expect(request).toMatchObject({ model: 'small', system: expect.stringContaining('You are careful.') })
    expect(request.tools).not.toContain('search')
  })

  test('it has only the rights that it had and that its parent has now', async () => {
    const writer = await storedChild({ allow: ['write'] })
    expect((await writer({ allow: ['write'] })).tools).toContain('write')
    expect((await writer({})).tools).not.toContain('write')
    expect((await writer({}, { toolFilter: { deny: ['read'] } })).tools).not.toContain('read')
    const reader = await storedChild({ limits: { maxDepth: 1 } })
    const request = await reader({ allow: ['write'] }, {}, 'nest deeper')
    expect(request.tools).not.toContain('write')
    expect(request.toolResults[0].text).toContain('DEPTH_EXCEEDED')
  })

  test('a child counts against the agent cap once, however often it is loaded', async () => {
    const { parent } = await delegationRig(undefined, { limits: { maxTotalAgents: 1 } })
    const root = await parent()
    const id = await root.child('one')
    await root.settled()
    await root.send(id, 'two')
    expect(await root.settled()).toMatchObject([{ output: 're: two' }])
    await expect(root.child('another')).rejects.toThrow('AGENT_CAP')
  })

  test('unknown, one-shot and damaged children cannot go on', async () => {
    const { runtime, parent } = await delegationRig()
    const root = await parent()
    const { runId } = await root.wait('once')
    const id = await root.child('task')
    await root.settled()
    runtime.store.db.run("UPDATE sessions SET descriptor = '{' WHERE id = ?", id)
    for (const target of ['nobody', runId, id])
      await expect(root.send(target, 'x')).rejects.toThrow('NOT_RESUMABLE')
    expect(await root.call('list_agents')).toEqual([{ kind: 'diagnostic', id, reason: 'corrupt' }])
  })

  test('a child that one runtime holds is unavailable to another', async () => {
    const { model, parent, reopen } = await delegationRig(obedient)
    const id = await (await parent()).child('hang')
    await model.asked('hang')
    const rival = await (await reopen()).parent()
    await expect(rival.send(id, 'x')).rejects.toThrow('Another process')
    expect(await rival.call('list_agents')).toEqual([{ kind: 'diagnostic', id, reason: 'unavailable' }])
  })
})
