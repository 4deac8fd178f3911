import { existsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { cleanEnv, tempFolder } from '../support/folders.ts'
import { userWithModel } from '../support/model-user.ts'
import { expectExampleToWork } from './example-service.ts'
import { copyOfCheckout, ROOT } from './installing.ts'

const NODE_24 = join(ROOT, 'test/peers/node24/node_modules/node/bin/node')

const TYPED_USE = `
import { createRuntime, type Outcome, type SubagentProvider } from 'fanfold'
const providers: SubagentProvider[] = []
const runtime = await createRuntime({ providers, limits: { maxTotalAgents: 5 } })
const outcome: Outcome = await (await runtime.workflows.start({ script: 'return 1' })).result
// @ts-expect-error There is no such field, so this fails unless the types really load.
outcome.values
`

async function install(from) {
  const project = tempFolder({ 'package.json': '{ "type": "module" }' })
  await execa('npm', ['install', '--prefer-offline', from], { cwd: project })
  return project
}

/** Gives the path of the command. */
async function installGlobally(from) {
  const env = { npm_config_prefix: tempFolder() }
  await execa('npm', ['install', '--global', '--prefer-offline', from], { cwd: tempFolder(), env })
  return join(env.npm_config_prefix, 'bin/fanfold')
}

async function expectMapToRun(command, node) {
  const { cwd, model, server } = await userWithModel(
    ({ toolResults }) =>
      toolResults.length === 0
        ? { toolCalls: [{ name: 'search', input: { pattern: 'answer' } }] }
        : { text: 'No.', finish: 'refusal' },
    { files: { 'src/main.py': 'answer = 42\n' } },
  )
  const env = cleanEnv({ PATH: `${dirname(node)}:${process.env.PATH}` })
  const fanfold = (args) => execa(command, args, { cwd, env, extendEnv: false, reject: false })
  expect(await fanfold(['map', '--dry-run'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('mermaid'),
  })
  await fanfold(['map', ...model])
  expect(server.requests.flatMap(({ toolResults }) => toolResults)[0].text).toContain('answer = 42')
  const { versions } = JSON.parse((await fanfold(['show', '--last', '--json'])).stdout)
  expect(`v${versions.node}`).toBe((await execa(node, ['--version'])).stdout)
}

test('the packed package maps a repository in a project on Node 24, has types, serves the example, and brings no optional peer', async () => {
  // Other tests are using dist/, so the package is packed from a copy.
  const copy = tempFolder()
  await execa(
    'cp',
    ['-R', 'package.json', 'README.md', 'LICENSE', 'dist', 'docs', 'types', 'workflows', copy],
    { cwd: ROOT },
  )
  await execa('npm', ['pkg', 'delete', 'scripts'], { cwd: copy })
  const [{ filename }] = JSON.parse((await execa('npm', ['pack', '--json'], { cwd: copy })).stdout)
  const project = await install(join(copy, filename))
  await expectMapToRun(join(project, 'node_modules/.bin/fanfold'), NODE_24)

  writeFileSync(join(project, 'use.ts'), TYPED_USE)
  const flags = [
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2023',
    '--types',
    'node',
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
  ]
  expect(
    await execa(join(ROOT, 'node_modules/.bin/tsc'), [...flags, 'use.ts'], { cwd: project, reject: false }),
  ).toMatchObject({ exitCode: 0, stdout: '' })
  await expectExampleToWork(project)
  const unwanted = [
    '@temporalio',
    '@opentelemetry/sdk-trace',
    '@anthropic-ai/claude-agent-sdk',
    '@photostructure/sqlite/build',
  ]
  expect(unwanted.filter((name) => existsSync(join(project, 'node_modules', name)))).toEqual([])
}, 400_000)

test('installed globally from a git URL, it builds itself and runs', async () => {
  const command = await installGlobally(`git+${pathToFileURL(copyOfCheckout())}`)
  await expectMapToRun(command, process.execPath)
  expect((await execa(command, ['skill', tempFolder()])).stdout).toContain('Installed the skill')
}, 600_000)
