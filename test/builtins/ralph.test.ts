import { expect, it } from 'vitest'
import { tempFolder } from '../support/folders.ts'
import { runBuiltin } from './support.ts'

const going = (summary) => ({ status: 'continue', summary, evidence: [], nextSteps: ['More'], blocker: '' })
const DONE = { status: 'complete', summary: 'All done', evidence: ['Tests pass'], nextSteps: [], blocker: '' }

function ralph(reports, options = {}) {
  const left = [...reports]
  return runBuiltin('ralph', {
    cwd: tempFolder(),
    args: 'Fix the build',
    answer: () => left.shift(),
    ...options,
  })
}

it('gives each fresh agent the objective, its round and only the previous report', async () => {
  const { value, requests } = await ralph([going('First step'), going('Second step'), DONE])
  expect(value).toMatchObject({ status: 'complete', roundsStarted: 3, lastReport: DONE })
  expect(value.report).toContain('# Complete after 3 rounds')
  expect(requests[2].prompt).toMatch(/Fix the build[^]*round 3[^]*Second step/)
  expect(requests[2].prompt).not.toContain('First step')
})

it('ends when blocked, and when the rounds run out', async () => {
  const blocked = await ralph([{ ...going('Stuck'), status: 'blocked', blocker: 'No key' }])
  expect(blocked.value).toMatchObject({ status: 'blocked', report: expect.stringContaining('No key') })
  const limited = await ralph([going('a'), going('b')], { args: { objective: 'Go', maxRounds: 2 } })
  expect(limited.value).toMatchObject({ status: 'budget-limited', roundsStarted: 2, lastReport: going('b') })
})

it.each([
  ['The agent of round 2 failed', new Error('No')],
  ['summary must be trimmed', going(' padded')],
  ['summary must be trimmed and not empty', going('')],
  ['lists of strings', { ...DONE, evidence: [''] }],
  ['"continue" needs a next step', { ...going('a'), nextSteps: [] }],
  ['"complete" needs evidence', { ...DONE, evidence: [] }],
  ['"complete" allows no next steps', { ...DONE, nextSteps: ['More'] }],
  ['"blocked" needs a blocker', { ...DONE, status: 'blocked' }],
  ['only "blocked" may have a blocker', { ...DONE, blocker: 'None' }],
  ['the limit is 16384', going('a'.repeat(16_384))],
])('is an error that keeps the last valid report: %s', async (message, report) => {
  const { stopReason, error } = await ralph([going('Halfway'), report])
  expect(stopReason).toBe('error')
  expect(error).toContain(message)
  expect(error).toContain('Halfway')
})

it('holds a provider that gives only text to the same rules', async () => {
  const lacks = ['outputSchema']
  expect(
    (await ralph([`I set {"a": 1}.\n\`\`\`json\n${JSON.stringify(DONE)}\n\`\`\``], { lacks })).value.status,
  ).toBe('complete')
  expect((await ralph(['Done!'], { lacks })).error).toContain('not a JSON object')
})

it.each([[undefined], ['  '], [{ objective: 'Go', maxRounds: 257 }], [{ objective: 'Go', maxRounds: 0 }]])(
  'refuses the args %j before it starts',
  async (args) => {
    await expect(ralph([], { args })).rejects.toMatchObject({ code: 'ARGS_INVALID' })
  },
)

it('ends after one round in a dry run', async () => {
  expect(await ralph([], { dryRun: true })).toMatchObject({ value: { status: 'complete' }, agentsStarted: 1 })
})
