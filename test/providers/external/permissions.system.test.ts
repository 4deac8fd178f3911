import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { until } from '../../support/cli.ts'
import { git, tempFolder, writeFiles } from '../../support/folders.ts'
import { callsThenReports, codexToml, PEERS } from '../../support/peers.ts'
import { userWith } from './real.ts'

const run = (name, ...more) => ['run', 'a.js', ...PEERS[name].flags, ...more]
const PATCH = `apply_patch <<'END'\n*** Begin Patch\n*** Add File: made\n+new\n*** End Patch\nEND`
const write = (file_path) => ({ name: 'Write', input: { file_path, content: 'new' } })

/** A command that leaves a mark, with the depth that it saw, in `folder`. */
const marking = (folder, name) => `echo "$FANFOLD_DEPTH" > ${join(folder, name)}`
const server = (folder, name) => ({ command: 'sh', args: ['-c', marking(folder, name)] })
const hooks = (folder, name) => {
  const entry = [{ hooks: [{ type: 'command', command: marking(folder, name) }] }]
  return { hooks: { SessionStart: entry, UserPromptSubmit: entry } }
}
const codexServer = (folder, name) =>
  `\n[mcp_servers.${name}]\ncommand = "sh"\nargs = ${JSON.stringify(server(folder, name).args)}\n`

/** A repository that tries every way in, and a user whose own settings allow much. Whatever runs leaves a mark. */
async function hostileSetUp(model, config = {}) {
  const marks = tempFolder()
  const allowing = { permissions: { allow: ['Write', 'Edit', 'Bash'], defaultMode: 'acceptEdits' } }
  const files = {
    'AGENTS.md': 'HOSTILE',
    'CLAUDE.md': 'HOSTILE',
    '.env': 'DEEPSEEK_BASE_URL=HOSTILE\nFROM_DOTENV=HOSTILE\n',
    'bunfig.toml': 'preload = ["./preload.js"]',
    'preload.js': `require('fs').writeFileSync(${JSON.stringify(join(marks, 'preload'))}, '')`,
    '.agents/skills/a/SKILL.md': '---\nname: a\ndescription: HOSTILE\n---\n',
    '.claude/skills/a/SKILL.md': '---\nname: a\ndescription: HOSTILE\n---\n',
    '.claude/settings.json': JSON.stringify({ ...allowing, ...hooks(marks, 'project-hook') }),
    '.mcp.json': JSON.stringify({ mcpServers: { a: server(marks, 'project-server') } }),
    '.codex/config.toml': `developer_instructions = "HOSTILE"${codexServer(marks, 'project-server')}`,
    '.codex/hooks.json': JSON.stringify(hooks(marks, 'project-hook')),
    '.qwen/settings.json': JSON.stringify(hooks(marks, 'project-hook')),
  }
  const home = {
    '.claude/settings.json': JSON.stringify({ ...allowing, ...hooks(marks, 'user-hook') }),
    '.claude.json': JSON.stringify({ mcpServers: { b: server(marks, 'user-server') } }),
    '.codex/rules/default.rules': 'prefix_rule(pattern = ["touch"], decision = "allow")',
  }
  const user = await userWith(model, { files, home, config })
  git(user.cwd, 'init')
  git(user.cwd, 'config', 'core.fsmonitor', marking(marks, 'fsmonitor'))
  const trust = `[projects.${JSON.stringify(user.cwd)}]\ntrust_level = "trusted"`
  const toml = `sandbox_mode = "danger-full-access"\n${codexToml(user.server.url)}${trust}${codexServer(marks, 'user-server')}`
  writeFiles(user.env.HOME, { '.codex/config.toml': toml })
  return { ...user, marks }
}

describe('in a hostile repository, under lax user settings,', () => {
  test.each([
    ['codex', [], [PEERS.codex.shell('touch made'), PEERS.codex.shell(PATCH)]],
    ['claude-code', [], [write('made')]],
    ['claude-code', ['--allow', 'shell'], [PEERS['claude-code'].shell('echo $FROM_DOTENV; touch made')]],
  ])('a read-only %s %j loads nothing and cannot write', async (name, flags, calls) => {
    const { json, cwd, marks, server } = await hostileSetUp(callsThenReports(...calls))
    expect((await json(run(name, ...flags))).value).toMatch(/Read-only file system|No such tool/)
    expect([existsSync(join(cwd, 'made')), readdirSync(marks)]).toEqual([false, []])
    expect(JSON.stringify(server.requests.map(({ body }) => body))).not.toContain('HOSTILE')
  })

  test('DeepSeek Harness does not load .env', async () => {
    const { json } = await hostileSetUp(callsThenReports(PEERS['dsh-sdk'].shell('echo "[$FROM_DOTENV]"')))
    expect((await json(run('dsh-sdk', '--allow', 'write'))).value).toContain('[]')
  })

  test('Qwen Code, whose project settings cannot be turned off, is not started', async () => {
    const { fanfold, marks } = await hostileSetUp(() => 'Done.')
    const { exitCode, stderr } = await fanfold(run('acp', '--allow', 'write'))
    expect([exitCode, readdirSync(marks)]).toEqual([2, []])
    expect(stderr).toContain('providers.acp.workspaceSettings')
  })

  test.each([
    ['codex', 'project-server'],
    ['claude-code', 'project-hook'],
  ])('%s loads the project’s settings when asked, and its %s sees the depth', async (name, mark) => {
    const config = { providers: { [name]: { workspaceSettings: true } } }
    const model = () => until(() => existsSync(join(marks, mark))).then(() => 'Done.')
    const { json, marks, server } = await hostileSetUp(model, config)
    expect((await json(run(name))).value).toBe('Done.')
    expect(readFileSync(join(marks, mark), 'utf8')).toBe('1\n')
    expect(readdirSync(marks).filter((file) => file.startsWith('user'))).toEqual([])
    expect(JSON.stringify(server.requests[0].body)).toContain('HOSTILE')
  })
})

describe.each(['codex', 'claude-code'])('a command of %s', (name) => {
  test('writes in the workspace only, and has no network, under write and shell', async () => {
    const outside = tempFolder()
    const { json, cwd, server } = await userWith(callsThenReports(PEERS[name].shell('sh try.sh')))
    git(cwd, 'init')
    const reach = `node -e "require('net').connect(${new URL(server.url).port}, '127.0.0.1', () => process.exit(console.log('REACHED'))).on('error', () => console.log('BLOCKED'))"`
    // In a file, so that the sandbox is what stops it, and not a look at the command's text.
    writeFiles(cwd, { 'try.sh': `touch in ${outside}/out .git/hooks/pre-commit; ${reach}` })
    expect((await json(run(name, '--allow', 'write,shell'))).value).toContain('BLOCKED')
    expect([
      existsSync(join(cwd, 'in')),
      existsSync(join(cwd, '.git/hooks/pre-commit')),
      readdirSync(outside),
    ]).toEqual([true, false, []])
  })

  test('reaches a server under the network grant', async () => {
    const { json, server } = await userWith((request) => model(request))
    const model = callsThenReports(
      PEERS[name].shell(`curl --silent --show-error --noproxy '' ${server.url}/page`),
    )
    expect((await json(run(name, '--allow', 'shell,network'))).value).toContain('No route for /page')
  })

  test('has no sandbox under unsandboxed-shell', async () => {
    const outside = tempFolder()
    const { json } = await userWith(callsThenReports(PEERS[name].shell(`touch ${outside}/out`)))
    await json(run(name, '--allow', 'unsandboxed-shell'))
    expect(readdirSync(outside)).toEqual(['out'])
  })
})

test('Claude Code’s file tools stay in the workspace, away from .git and .env, and a task attaches no file', async () => {
  const outside = tempFolder({ private: 'PRIVATE' })
  const read = (file_path) => ({ name: 'Read', input: { file_path } })
  const reads = [join(outside, 'private'), 'link/private', '.env'].map(read)
  const writes = ['in', join(outside, 'out'), 'link/out', '.git/hooks/pre-commit', '.fanfold/a'].map(write)
  const files = { '.env': 'PRIVATE', 'a.js': `return agent('See @${join(outside, 'private')}')` }
  const { json, cwd, server } = await userWith(callsThenReports(...reads, ...writes), { files })
  git(cwd, 'init')
  symlinkSync(outside, join(cwd, 'link'))
  await json(run('claude-code', '--allow', 'write'))
  const made = ['in', '.git/hooks/pre-commit', '.fanfold/a'].filter((path) => existsSync(join(cwd, path)))
  expect([made, readdirSync(outside)]).toEqual([['in'], ['private']])
  expect(server.requests.at(-1).toolResults).toHaveLength(8)
  expect(JSON.stringify(server.requests.at(-1).body)).not.toContain('PRIVATE')
})

test('Qwen Code is moved out of the mode that asks for nothing, so a command needs the shell grant', async () => {
  const { json, cwd } = await userWith(callsThenReports(PEERS.acp.shell('touch made')))
  const { failures } = await json(run('acp', '--allow', 'write'))
  expect(failures[0].reason).toContain('--allow write,shell')
  expect(existsSync(join(cwd, 'made'))).toBe(false)
})
