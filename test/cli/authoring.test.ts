import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { newUser } from '../support/cli.ts'

const files = {
  'good.js': 'return 1',
  'bad é.ts': "const a: string = 'a'\nawait agent(a, { colour: '\u001b[2J' })",
}

test('check exits with 0 for clean scripts, 1 for problems and 2 for a missing file', async () => {
  const { fanfold } = newUser({ files })
  const [good, bad, missing] = await Promise.all([
    fanfold(['check', 'good.js']),
    fanfold(['check', 'good.js', 'bad é.ts']),
    fanfold(['check', 'missing.js', 'bad é.ts']),
  ])
  expect(good).toMatchObject({ exitCode: 0, stdout: 'No problems in 1 file.' })
  expect(bad).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('bad é.ts:2:18: agent() has no option "colour"'),
  })
  expect(bad.stdout).not.toContain('\u001b')
  expect(missing).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('2 problems in 2 files.') })
})

test('check --json gives each problem with its place and code', async () => {
  expect(await newUser({ files }).json(['check', 'good.js', 'bad é.ts'])).toEqual({
    ok: false,
    problems: [
      {
        file: 'bad é.ts',
        line: 2,
        column: 18,
        code: 'UNSUPPORTED_OPTION',
        message: expect.stringContaining('Its options are'),
      },
    ],
  })
})

test('init never overwrites, and says what it kept', async () => {
  const { cwd, fanfold } = newUser({ files: { 'my flows/tsconfig.json': '{}' } })
  const { stdout, exitCode } = await fanfold(['init', 'my flows'])
  expect(exitCode).toBe(0)
  expect(stdout).toContain('Created my flows/example.ts')
  expect(stdout).toContain('Kept my flows/tsconfig.json, which differs')
  expect(readFileSync(join(cwd, 'my flows/tsconfig.json'), 'utf8')).toBe('{}')
})

test('init refuses a file as its folder', async () => {
  expect(await newUser({ files }).fanfold(['init', 'good.js'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Cannot create'),
  })
})

test("init's example passes check, is listed and runs by name", async () => {
  const { fanfold, json } = newUser()
  await fanfold(['init'])
  const [checked, listed, outcome] = await Promise.all([
    json(['check', '.fanfold/workflows/example.ts']),
    json(['workflows']),
    json(['run', 'example', '--dry-run']),
  ])
  expect(checked.ok).toBe(true)
  expect(listed.filter(({ origin }) => origin === 'workspace').map(({ name }) => name)).toEqual(['example'])
  expect(outcome).toMatchObject({ stopReason: 'completed', agentsStarted: 2 })
})

test('workflows groups by origin, and shows why a file cannot run', async () => {
  const { fanfold } = newUser({ files: { 'app/.claude/workflows/broken.js': 'const = 1' } })
  const { stdout, exitCode } = await fanfold(['workflows', '--cwd', 'app'])
  expect(exitCode).toBe(0)
  expect(stdout).toMatch(/^Built in:\n {2}map .*In this workspace:\n {2}broken +Cannot run.*broken\.js:1:7/s)
})
