import { join } from 'node:path'
import { DatabaseSync } from '@photostructure/sqlite'
import { execa } from 'execa'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { CLI } from '../support/cli.ts'
import { userWithModel } from '../support/model-user.ts'

const ITEMS = 30
const CONCURRENCY = 3
const SCRIPT = `return await pipeline(Array.from({ length: ${ITEMS} }, (_, i) => i), (i) => agent('read ' + i), (note) => agent('check ' + note))`
const VALUE = Array.from({ length: ITEMS }, (_, index) => `<check <read ${index}>>`)

function query(env, sql) {
  const db = new DatabaseSync(join(env.FANFOLD_HOME, 'fanfold.db'))
  try {
    return db.prepare(sql).all()
  } finally {
    db.close()
  }
}

test('after kill -9 at random moments, in resumes too, only the requests in flight are repeated', async () => {
  // Each agent makes three requests, so a kill also lands in the middle of conversations.
  const answer = ({ prompt, toolResults }) =>
    toolResults.length < 2
      ? { toolCalls: [{ name: 'read', input: { path: 'a.js', offset: toolResults.length + 1 } }] }
      : `<${prompt}>`
  let onRequest = () => {}
  const { fanfold, json, model, server, env } = await userWithModel(
    (request) => (onRequest(), answer(request)),
    { files: { 'a.js': SCRIPT } },
  )
  const kills = fc.sample(fc.tuple(fc.integer({ min: 1, max: 25 }), fc.nat(8)), { seed: 11, numRuns: 6 })

  for (const [index, [afterRequests, afterMs]] of kills.entries()) {
    const run = fanfold(
      index === 0 ? ['run', 'a.js', ...model, '--concurrency', String(CONCURRENCY)] : ['resume', '--last'],
    )
    let count = 0
    onRequest = () => ++count === afterRequests && setTimeout(() => run.kill('SIGKILL'), afterMs)
    expect((await run).signal).toBe('SIGKILL')
    expect(query(env, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }])
  }
  onRequest = () => {}
  expect((await json(['runs'])).map(({ status }) => status)).toEqual(kills.map(() => 'interrupted'))
  expect(await json(['resume', '--last'])).toMatchObject({ stopReason: 'completed', value: VALUE })

  const needed = ITEMS * 2 * 3
  expect(
    new Set(server.requests.map(({ prompt, toolResults }) => `${prompt} ${toolResults.length}`)).size,
  ).toBe(needed)
  expect(server.requests.length - needed).toBeLessThanOrEqual(kills.length * CONCURRENCY)
})

test('a store that cannot grow gives a clear error, and loses nothing that was committed', async () => {
  const { json, model, server, env, cwd } = await userWithModel(({ prompt }) => `<${prompt}>`, {
    files: { 'a.js': SCRIPT },
  })
  // Node ignores SIGXFSZ, so past this size every write fails, as on a full disk.
  const limited = ['-c', 'ulimit -f 6000 && exec "$@"', 'sh', process.execPath, CLI]
  const full = await execa('sh', [...limited, 'run', 'a.js', ...model, '--concurrency', '1', '--json'], {
    cwd,
    env,
    extendEnv: false,
    reject: false,
  })
  const outcome = JSON.parse(full.stdout)
  expect([full.exitCode, outcome.errorCode]).toEqual([1, 'STORE_FAILED'])
  expect(outcome.error).toMatch(/fanfold\.db.*Free some disk space/)
  expect(outcome.agents.completed).toBeGreaterThan(0)

  expect(query(env, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }])
  expect((await json(['resume', '--last'])).value).toEqual(VALUE)
  expect(server.requests.length).toBeLessThanOrEqual(ITEMS * 2 + 1)
})

test('eight processes can create one store and run in it at once', async () => {
  const { json } = await userWithModel(() => '', { files: { 'a.js': SCRIPT } })
  const outcomes = await Promise.all(Array.from({ length: 8 }, () => json(['run', 'a.js', '--dry-run'])))
  expect(outcomes.map(({ agents }) => agents.completed)).toEqual(Array.from({ length: 8 }, () => ITEMS * 2))
  expect(await json(['runs'])).toHaveLength(8)
})
