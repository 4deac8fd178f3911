import { describe, expect, test } from 'vitest'
import { tempFolder } from '../support/folders.ts'
import { answeringProvider } from '../support/prompt-provider.ts'
import { openRuntime } from '../support/runtime.ts'

const WHOLE = { canContinue: true, hasUnknownWrite: false }
const FAILED = { stopReason: 'max-tokens', text: '' }
const CUT_OFF = { stopReason: 'error', text: '', fatal: { code: 'BUDGET_EXHAUSTED', message: 'Spent.' } }

/** A run whose one agent ended with `stop`, and whose provider says `stored` of it. Later children complete. */
async function stopped(prompt, stop, stored) {
  const provider = answeringProvider(
    ({ prompt: asked, report }) => {
      if (asked === 'write') report({ type: 'write' })
      return provider.seen.started.length === 1 ? stop : 'done'
    },
    { reportsWrites: true, continuesChildren: true, inspectChild: async () => stored },
  )
  const user = await openRuntime({ provider, allow: ['write'] })
  const first = await user.run(`return await agent('${prompt}')`)
  return { ...user, first, continuedFrom: () => provider.seen.requests.slice(1).map((r) => r.continueFrom) }
}

describe.each([
  ['failed', FAILED],
  ['was cut off', CUT_OFF],
])('an agent that %s', (_, stop) => {
  test.each(['read', 'write'])('goes on from a whole transcript, with no question (%s)', async (prompt) => {
    const { resume, first, continuedFrom } = await stopped(prompt, stop, WHOLE)
    expect(await resume(first)).toMatchObject({ value: 'done' })
    expect(continuedFrom()).toEqual(['child-1'])
  })

  test.each([
    ['has a write with no result', { canContinue: true, hasUnknownWrite: true }],
    ['wrote and cannot go on', { canContinue: false, hasUnknownWrite: false }],
  ])('is asked about if it %s, and "repeat" starts it over', async (_name, stored) => {
    const { resume, first, continuedFrom } = await stopped('write', stop, stored)
    expect(await resume(first)).toMatchObject({ errorCode: 'SIDE_EFFECTS' })
    expect(await resume(first, { sideEffects: 'repeat' })).toMatchObject({ value: 'done' })
    expect(continuedFrom()).toEqual([undefined])
  })

  test('is asked about if it was killed between storing a writing call and reporting it', async () => {
    const { resume, first } = await stopped('read', stop, {
      ...WHOLE,
      hasUnknownWrite: true,
      wasWriting: true,
    })
    expect(await resume(first)).toMatchObject({ errorCode: 'SIDE_EFFECTS', paid: [] })
    expect(await resume(first, { sideEffects: 'repeat' })).toMatchObject({ value: 'done' })
  })

  test('starts over if it only read and cannot go on', async () => {
    const { resume, first, continuedFrom } = await stopped('read', stop, { ...WHOLE, canContinue: false })
    await resume(first)
    expect(continuedFrom()).toEqual([undefined])
  })
})

test('--keep-failures keeps a failure that could go on', async () => {
  const { resume, first } = await stopped('write', FAILED, WHOLE)
  expect(await resume(first, { keepFailures: true })).toMatchObject({ value: null, paid: [] })
})

test('a resume that is stopped just before a writer goes on leaves it to the next', async () => {
  const { runtime, resume, first, continuedFrom } = await stopped('write', CUT_OFF, WHOLE)
  const stop = new AbortController()
  const onEvent = ({ type }) => type === 'agent-wrote' && stop.abort()
  const second = await runtime.workflows.resume(first.runId, { signal: stop.signal, onEvent })
  expect(await second.result).toMatchObject({ stopReason: 'cancelled' })
  expect(await resume(first)).toMatchObject({ value: 'done' })
  expect(continuedFrom()).toEqual(['child-1'])
})

test('--refresh says which answers it reuses unchecked, because their agents may have changed things', async () => {
  const { resume, first } = await stopped('write', 'passes', WHOLE)
  expect((await resume(first)).warnings).toBeUndefined()
  expect(await resume(first, { refresh: true })).toMatchObject({
    value: 'passes',
    warnings: [expect.stringMatching(/--refresh did not check 1 result.*"write"/)],
  })
})

test('a resume on another model names the model that gave each reused answer, and says so', async () => {
  const provider = answeringProvider(() => 'ok', {
    prepare: async ({ settings }) => ({ model: settings.model }),
  })
  const { runtime, run } = await openRuntime({ provider })
  const first = await run("await agent('a')", { settings: { model: 'old' } })
  const script = "await agent('a'); await agent('b')"
  const second = await runtime.workflows.resume(first.runId, { script, settings: { model: 'new' } })
  expect((await second.result).warnings).toEqual([
    expect.stringContaining('1 reused answer came from old, not from new'),
  ])
  expect(second.view.agents.map(({ model }) => model)).toEqual(['old', 'new'])
})

test('a resume in another folder is refused, and a runtime of another folder says where it works', async () => {
  const { run, resume, place } = await openRuntime()
  const first = await run("await agent('say a')")
  const cwd = tempFolder()
  await expect(resume(first, { settings: { cwd } })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' })
  expect((await resume(first, { settings: { cwd: place.cwd } })).warnings).toBeUndefined()
  const elsewhere = await openRuntime({ env: place.env, cwd })
  expect((await elsewhere.resume(first)).warnings).toEqual([expect.stringContaining('This resume works in')])
})
