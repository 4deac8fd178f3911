import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Store } from '../../../src/store/store.ts'
import { prune } from '../../../src/workflow/prune.ts'
import { calls } from '../../support/delegation.ts'
import { git } from '../../support/folders.ts'
import { userWithModel } from '../../support/model-user.ts'

const SPENT = { status: 402, error: 'Insufficient Balance' }
const everything = ({ messages }) => messages.map(({ text }) => text).join('\n')

/** The worker reads a file, meets spent credit once, and then edits the file without reading it again. */
async function setUp(parent, options = '{}') {
  let hasCredit = false
  const files = { 'a.txt': 'old\n', 'flow.js': `return agent('parent', ${options})` }
  const user = await userWithModel(
    (request) => {
      if (request.prompt !== 'worker') return parent(request)
      const step = request.toolResults.length
      if (step === 0) return calls('read', { path: 'a.txt' })
      if (!hasCredit) return SPENT
      return step === 1 ? calls('edit', { path: 'a.txt', oldText: 'old', newText: 'new' }) : 'Edited.'
    },
    { files },
  )
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) git(user.cwd, ...args)
  const run = async (...args) => JSON.parse((await user.fanfold([...args, '--json', ...user.model])).stdout)
  const first = await run('run', 'flow.js', '--allow', 'write')
  hasCredit = true
  return { ...user, first, resume: () => run('resume', '--last') }
}

function expectWorkedOnce({ server, cwd }, agents = ['parent', 'worker']) {
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('new\n')
  const starts = server.requests.filter(({ messages }) => messages.length === 1).map(({ prompt }) => prompt)
  expect(starts).toEqual(agents)
}

test.each([
  ['subagent', calls('subagent', { description: 'work', prompt: 'worker', run_in_background: false })],
  ['workflow', calls('workflow', { script: "return agent('worker')" })],
])('a continued agent continues the %s that it was waiting for', async (_name, delegation) => {
  const user = await setUp(({ toolResults: [result] }) =>
    !result ? delegation : result.text.includes('Edited.') ? 'All done.' : SPENT,
  )
  expect(user.first.errorCode).toBe('QUOTA_EXHAUSTED')
  expect((await user.resume()).value).toBe('All done.')
  expectWorkedOnce(user)
})

test('in a worktree it continues its workflow too', async () => {
  const delegation = calls('workflow', { script: "return agent('worker')" })
  const user = await setUp(
    ({ toolResults: [result] }) =>
      !result ? delegation : result.text.includes('Edited.') ? 'All done.' : SPENT,
    "{ isolation: 'worktree' }",
  )
  const { value, branches } = await user.resume()
  expect([value, git(user.cwd, 'show', `${branches[0].branch}:a.txt`).trim()]).toEqual(['All done.', 'new'])
  expect(user.server.requests.filter(({ messages }) => messages.length === 1)).toHaveLength(2)
})

/** What is left of a resume that was stopped just as it had made the session that continues the first agent. */
function leaveUnrecordedSession({ env, first: { runId } }) {
  const store = new Store(env.FANFOLD_HOME)
  const [{ id: from }] = store.sessions.children(runId)
  const descriptor = { seed: { from, mode: 'continue' } }
  store.sessions.create({ ...store.sessions.get(from), id: 'unrecorded', descriptor })
  store.sessions.moveChildren(from, 'unrecorded')
  store.close()
}

test.for([
  ['at once', () => {}],
  ['after a resume that was stopped as it began', leaveUnrecordedSession],
])(
  'a continued agent hears that its background subagent was stopped, and can continue it, %s',
  async ([, between]) => {
    const user = await setUp((request) => {
      const [started, sent] = request.toolResults
      const seen = everything(request)
      if (!started) return calls('subagent', { description: 'work', prompt: 'worker' })
      if (sent) return seen.includes('Edited.') ? 'All done.' : 'Waiting.'
      if (!seen.includes('send_message continues it'))
        return seen.includes('subagent-settled') ? SPENT : 'Waiting.'
      return calls('send_message', { subagent_id: /"subagentId":"([^"]+)"/.exec(seen)[1], message: 'Go on.' })
    })
    expect(user.first.errorCode).toBe('QUOTA_EXHAUSTED')
    between(user)
    expect((await user.resume()).value).toBe('All done.')
    expectWorkedOnce(user)
  },
)

test.each([
  ['subagent_fork', { description: 'work', prompt: 'worker' }],
  ['workflow', { script: "return agent('worker')" }],
])(
  'a continued agent hears that its %s job is gone, and the same call goes on with it',
  async (name, input) => {
    const user = await setUp((request) => {
      const seen = everything(request)
      const { length } = request.toolResults
      if (length === 0 || (length === 1 && seen.includes('job-lost')))
        return calls(name, { ...input, run_in_background: true })
      if (length === 1) return seen.includes('job-finished') ? SPENT : 'Waiting.'
      if (length === 3) return seen.includes('Edited.') ? 'All done.' : 'Lost.'
      return calls('job_output', { job_id: JSON.parse(request.toolResults[1].text).jobId, wait: true })
    })
    expect((await user.resume()).value).toBe('All done.')
    expectWorkedOnce(user)
  },
)

test('a background subagent that is sent on continues the subagent that it was waiting for', async () => {
  const delegation = calls('subagent', { description: 'work', prompt: 'worker', run_in_background: false })
  const user = await setUp((request) => {
    const seen = everything(request)
    const { length } = request.toolResults
    if (seen.includes('Edited.')) return request.prompt === 'middle' ? 'Edited.' : 'All done.'
    if (request.prompt === 'middle') return length === 0 || seen.includes('Go on.') ? delegation : SPENT
    if (length === 0) return calls('subagent', { description: 'middle', prompt: 'middle' })
    if (length === 1 && seen.includes('send_message continues it'))
      return calls('send_message', { subagent_id: /"subagentId":"([^"]+)"/.exec(seen)[1], message: 'Go on.' })
    return length === 1 && seen.includes('subagent-settled') ? SPENT : 'Waiting.'
  })
  expect((await user.resume()).value).toBe('All done.')
  expectWorkedOnce(user, ['parent', 'middle', 'worker'])
})

test("what a subagent spends counts towards its agent's budget, and the run goes on", async () => {
  const delegation = calls('subagent', { description: 'work', prompt: 'worker', run_in_background: false })
  const { first, server } = await setUp(() => delegation, '{ budgetTokens: 200 }')
  expect(first).toMatchObject({
    stopReason: 'completed',
    value: null,
    failures: [{ reason: expect.stringContaining('budgetTokens of 200 (240 used)') }],
  })
  expect(server.requests).toHaveLength(2)
})

test('a workflow that an agent started is pruned with the run of that agent, and not before', async () => {
  const user = await setUp(({ toolResults }) =>
    toolResults.length === 0 ? calls('workflow', { script: "return agent('worker')" }) : SPENT,
  )
  const store = new Store(user.env.FANFOLD_HOME)
  onTestFinished(() => store.close())
  const [nested] = store.runs.list()
  const prunedBefore = async (before) => (await prune(store, { before, keep: 0 })).runs
  expect(await prunedBefore(nested.ending.endedAt + 1)).toEqual([])
  expect(await prunedBefore(Infinity)).toEqual([nested.id, user.first.runId])
})
