import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { until } from '../support/cli.ts'
import { calls } from '../support/delegation.ts'
import { userWithModel } from '../support/model-user.ts'

const SPENT = { status: 402, error: 'Insufficient Balance' }
const waiting = (name) => `echo ran >> ${name}; until [ -e go ]; do sleep 0.05; done`
const FLOW = `return parallel([() => agent('writer'), () => exec(${JSON.stringify(waiting('script'))}), () => agent('broke')])`

async function runUntilItSays({ fanfold, model }, words) {
  const child = fanfold(['run', 'flow.js', '--json', '--allow', 'write,unsandboxed-shell', ...model])
  let stderr = ''
  child.stderr.on('data', (chunk) => (stderr += chunk))
  await until(() => words.test(stderr))
  return { child }
}

/** Credit runs out while an agent's command and the script's own are running. */
async function stoppedAmidCommands() {
  let hasCredit = false
  const user = await userWithModel(
    async ({ prompt, toolResults }) => {
      if (hasCredit) return 'Done.'
      if (prompt === 'writer' && toolResults.length === 0)
        return calls('shell', { command: waiting('agent') })
      await until(() => ['agent', 'script'].every((name) => existsSync(join(user.cwd, name))))
      return SPENT
    },
    { files: { 'flow.js': FLOW } },
  )
  const { child } = await runUntilItSays(user, /^fail.*broke/m)
  const resume = async () => {
    expect(JSON.parse((await child).stdout).errorCode).toBe('QUOTA_EXHAUSTED')
    hasCredit = true
    return JSON.parse((await user.fanfold(['resume', '--last', '--json', ...user.model])).stdout)
  }
  return { ...user, child, resume }
}

test('commands that are running when credit runs out may finish, so the resume asks and repeats nothing', async () => {
  const { cwd, server, resume } = await stoppedAmidCommands()
  writeFileSync(join(cwd, 'go'), '')
  expect((await resume()).value).toMatchObject(['Done.', { code: 0 }, 'Done.'])
  expect(['agent', 'script'].map((name) => readFileSync(join(cwd, name), 'utf8'))).toEqual(['ran\n', 'ran\n'])
  expect(server.requests.filter(({ prompt }) => prompt === 'writer')).toHaveLength(2)
})

test('a cancel does not wait for them', async () => {
  const { child, resume } = await stoppedAmidCommands()
  child.kill('SIGINT')
  expect((await resume()).errorCode).toBe('SIDE_EFFECTS')
})

test.for([
  ['waits', ['parent', 'worker'], ['broke']],
  ['is a subagent, and is refused too', ['parent', 'middle', 'worker'], ['broke', 'middle']],
])("a background subagent's command may finish too, if its parent %s", async ([, chain, refused]) => {
  const held = new Set()
  let hasCredit = false
  const user = await userWithModel(
    async ({ prompt, toolResults: [result] }) => {
      const next = chain[chain.indexOf(prompt) + 1]
      if (hasCredit) return 'Done.'
      if (prompt === 'worker') return result ? SPENT : calls('shell', { command: waiting('agent') })
      if (chain.includes(prompt) && !result) return calls('subagent', { description: next, prompt: next })
      if (!refused.includes(prompt)) return 'Waiting.'
      held.add(prompt)
      await until(() => held.size === refused.length && existsSync(join(user.cwd, 'agent')))
      return SPENT
    },
    { files: { 'flow.js': `return parallel([() => agent('parent'), () => agent('broke')])` } },
  )
  const { child } = await runUntilItSays(user, /^fail.*broke/m)
  writeFileSync(join(user.cwd, 'go'), '')
  expect(JSON.parse((await child).stdout).errorCode).toBe('QUOTA_EXHAUSTED')
  hasCredit = true
  const { stdout } = await user.fanfold(['resume', '--last', '--json', ...user.model])
  expect(JSON.parse(stdout).value).toEqual(['Done.', 'Done.'])
})

test('if the parent itself is refused, the script stops at once, and the subagent only finishes its command', async () => {
  const flow = `const parent = agent('parent')
    await exec('until [ -e refused ]; do sleep 0.05; done; touch go')
    await exec('touch late')
    return parent`
  const user = await userWithModel(
    async ({ prompt, toolResults: [result] }) => {
      if (prompt === 'worker') return result ? 'Done.' : calls('shell', { command: waiting('agent') })
      if (!result) return calls('subagent', { description: 'worker', prompt: 'worker' })
      await until(() => existsSync(join(user.cwd, 'agent')))
      return SPENT
    },
    { files: { 'flow.js': flow } },
  )
  const { child } = await runUntilItSays(user, /Commands that were running get up to/)
  writeFileSync(join(user.cwd, 'refused'), '')
  expect(JSON.parse((await child).stdout).errorCode).toBe('QUOTA_EXHAUSTED')
  expect(existsSync(join(user.cwd, 'late'))).toBe(false)
  expect(user.server.requests.filter(({ prompt }) => prompt === 'worker')).toHaveLength(1)
})
