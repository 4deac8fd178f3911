import { expect, test } from 'vitest'
import { codexNotice, SCRIPTS, TURN_STARTED, turnCompleted, withFake } from './fakes.ts'

const turn = (...steps) => ({ 'turn/start': [TURN_STARTED, ...steps] })
const says = (text, phase) => codexNotice('item/completed', { item: { type: 'agentMessage', text, phase } })
const used = (inputTokens, outputTokens) =>
  codexNotice('thread/tokenUsage/updated', { tokenUsage: { total: { inputTokens, outputTokens } } })

test('the answer is the final message, not the commentary or another thread’s', async () => {
  const other = codexNotice('turn/completed', { threadId: 'other', turn: { id: 'v', status: 'failed' } })
  const steps = [says('Looking', 'commentary'), other, says('Found', 'final_answer'), says('Bye', null)]
  const { ask } = await withFake('codex', turn(...steps, turnCompleted()))
  expect(await ask()).toMatchObject({ stopReason: 'completed', text: 'Found' })
})

test('running totals are reported as steps, at the model’s price', async () => {
  const config = { models: { 'openai/gpt-5': { price: { input: 1000, output: 0 } } } }
  const steps = [used(250, 10), used(250, 10), used(750, 30), says('Done.'), turnCompleted()]
  const { ask, progress } = await withFake('codex', turn(...steps), { config })
  expect((await ask()).usage).toEqual({ inputTokens: 750, outputTokens: 30, costUsd: 0.75 })
  expect(progress.filter(({ type }) => type === 'usage').map(({ usage }) => usage.inputTokens)).toEqual([
    250, 500,
  ])
})

test.each([
  ['usageLimitExceeded', 'error', 'QUOTA_EXHAUSTED'],
  ['unauthorized', 'error', 'AUTH_FAILED'],
  ['modelNotFound', 'error', 'MODEL_UNKNOWN'],
  [{ httpConnectionFailed: { httpStatusCode: null } }, 'error', 'MODEL_UNREACHABLE'],
  [{ responseTooManyFailedAttempts: { httpStatusCode: 429 } }, 'error', undefined],
  ['contextWindowExceeded', 'max-tokens', undefined],
])('the error %j gives %s, and ends the run with %s', async (codexErrorInfo, stopReason, code) => {
  const { ask } = await withFake(
    'codex',
    turn(turnCompleted({ status: 'failed', error: { message: 'No', codexErrorInfo } })),
  )
  const result = await ask()
  expect([result.stopReason, result.fatal?.code]).toEqual([stopReason, code])
})

test('approvals are declined, and a request that Fanfold does not know fails the child', async () => {
  const steps = [
    { ask: { method: 'item/commandExecution/requestApproval' } },
    { ask: { method: 'new/thing' } },
  ]
  const { ask, heard } = await withFake('codex', turn(...steps))
  expect((await ask()).diagnostic).toContain('new/thing')
  expect(heard('response')[0].result).toEqual({ decision: 'decline' })
})

test('a turn with no answer is a failure', async () => {
  const { ask } = await withFake('codex', turn(says(' '), turnCompleted()))
  expect(await ask()).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining('no answer') })
})

test('a Codex that passes over the permissions gets no task', async () => {
  const result = { ...SCRIPTS.codex['thread/start'][0].result, activePermissionProfile: null }
  const { start, heard } = await withFake('codex', { 'thread/start': [{ result }] })
  await expect(start()).rejects.toMatchObject({ code: 'PERMISSION_DENIED' })
  expect(heard('turn/start')).toEqual([])
})

test.each([
  [{ model: 'openai/call' }, { entry: { model: 'entry' }, model: 'run' }, 'call'],
  [{}, { entry: { model: 'entry' }, model: 'run' }, 'entry'],
  [{}, { model: 'openai/run' }, 'run'],
  [{}, { provider: 'spawn', model: 'openai/meant-for-spawn' }, undefined],
  [{}, { model: 'anthropic/meant-for-the-parent' }, undefined],
  [{}, { model: 'meant-for-the-parent', baseUrl: 'http://127.0.0.1:9/v1' }, undefined],
  [{ model: 'sonnet' }, { model: 'run' }, 'run'],
  [{ model: 'haiku' }, { config: { aliases: { haiku: 'openai/small' } } }, 'small'],
])('the call %j under %j asks for the model %s', async (agentOptions, options, model) => {
  const { ask, heard } = await withFake('codex', {}, options)
  await ask({ agentOptions })
  expect(heard('thread/start')[0].model).toBe(model)
})

test('a model provider of the user’s gets its own key in place of OpenAI’s', async () => {
  const config = { model_provider: 'azure', model_providers: { azure: { env_key: 'AZURE_KEY' } } }
  const env = { AZURE_KEY: 'azure-secret', OPENAI_API_KEY: 'openai-secret' }
  const { ask, heard } = await withFake(
    'codex',
    { 'config/read': [{ result: { config, origins: {} } }] },
    { env },
  )
  expect((await ask()).text).toBe('Done.')
  expect(Object.keys(heard('started').at(-1).env).filter((name) => name in env)).toEqual(['AZURE_KEY'])
})

test.runIf(process.platform === 'linux')('a run is refused if Codex’s sandbox does not work', async () => {
  const script = { 'command/exec': [{ result: { exitCode: 1, stderr: 'bwrap: No permissions' } }] }
  const { runtime } = await withFake('codex', script)
  const starting = runtime.workflows.start({
    script: `return agent('Go')`,
    meta: { name: 'a', description: 'A' },
  })
  await expect(starting).rejects.toThrow(/bwrap: No permissions.*--allow unsandboxed-shell/)
})

test.each([
  [[{ error: { code: -32603, message: 'No' } }], [], 'read-only'],
  [[{ result: {} }], ['write'], 'workspace-write'],
  [[], ['shell'], 'read-only'],
])(
  'a basic server that answers config/read with %j runs under %j as %s, with a warning',
  async (answer, allow, sandbox) => {
    const script = {
      initialize: [{ result: {} }],
      'config/read': answer,
      'thread/start': [{ result: { thread: { id: 't' } } }],
      'turn/start': [
        { result: {} },
        { send: { method: 'item/completed', params: { item: { type: 'agentMessage', text: 'Done.' } } } },
        { send: { method: 'turn/completed', params: { turn: { status: 'completed' } } } },
      ],
    }
    const { ask, heard, warnings } = await withFake('codex', script, { allow })
    expect(await ask()).toMatchObject({ stopReason: 'completed', text: 'Done.' })
    expect(heard('thread/start')).toMatchObject([{ sandbox, approvalPolicy: 'never', ephemeral: true }])
    expect(warnings()).toEqual([
      expect.stringContaining('plain sandbox'),
      expect.stringContaining('no usage'),
    ])
  },
)

test('a Codex that fails to read its settings gets no task', async () => {
  const script = { 'config/read': [{ error: { code: -32603, message: 'config.toml is damaged' } }] }
  await expect((await withFake('codex', script)).start()).rejects.toThrow(
    'fake refused config/read: config.toml is damaged.',
  )
})

test('an answer with no usage is estimated, and does not pass for free', async () => {
  const { usage } = await (await withFake('codex')).ask()
  expect(usage).toMatchObject({ inputTokens: 2, outputTokens: 2, estimated: true })
})
