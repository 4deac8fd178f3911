import { once } from 'node:events'
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { shellSandboxProblem } from '../../../src/shell-sandbox/find.ts'
import { createWorktree } from '../../../src/workspace/worktree.ts'
import { until } from '../../support/cli.ts'
import { cleanEnv, git, tempFolder, tempRepo, writeFiles } from '../../support/folders.ts'
import { sleeper } from '../../support/processes.ts'
import { agentIn, refusal } from '../agent.ts'

const READ = ['shell']
const WRITE = ['shell', 'write']
const READ_ONLY = refusal(/Read-only file system/)

const shellIn = (cwd, grants, env) => {
  const { shell } = agentIn(cwd, grants, env)
  return (command, signal) => shell({ command }, signal)
}

test('this machine has a sandbox', async () => {
  expect(await shellSandboxProblem()).toBeUndefined()
})

describe('with shell alone', () => {
  test('git diff works and a write fails', async () => {
    const cwd = tempRepo({ a: 'old\n' })
    writeFiles(cwd, { a: 'new\n' })
    const sh = shellIn(cwd, READ)
    expect((await sh('git diff')).text).toMatch(/-old\n\+new$/)
    expect(await sh('echo x > a')).toEqual(READ_ONLY)
    expect(await sh('git commit -am x --author "a <a@example.com>"')).toMatchObject({ isError: true })
    expect(await sh('echo x > $TMPDIR/b && cat $TMPDIR/b')).toEqual({ text: 'x' })
  })

  test('git works in a subfolder of a worktree, though the state folder around it is hidden', async () => {
    const env = cleanEnv()
    writeFiles(env.FANFOLD_HOME, { store: 'dummy' })
    const repo = tempRepo({ 'sub/a': 'old\n', other: '' })
    const { cwd } = await createWorktree({
      home: env.FANFOLD_HOME,
      cwd: join(repo, 'sub'),
      runId: 'r',
      seq: 1,
    })
    writeFiles(cwd, { a: 'new\n' })
    const sh = shellIn(cwd, READ, env)
    expect(await sh('git diff --name-only; ls $FANFOLD_HOME')).toEqual({ text: 'sub/a\nworktrees' })
  })
})

describe('with write', () => {
  test('only the workspace can be changed, and each agent has its own rights at the same time', async () => {
    const [repo, env] = [tempRepo({ 'mine/a': '', 'theirs/a': '' }), cleanEnv()]
    const [mine, theirs] = [shellIn(join(repo, 'mine'), WRITE, env), shellIn(join(repo, 'theirs'), READ, env)]
    symlinkSync('../theirs', join(repo, 'mine/link'))
    const commands = ['touch b', 'touch ../theirs/b', 'touch link/b', 'touch ~/b']
    const results = await Promise.all([...commands.map((command) => mine(command)), theirs('touch b')])
    expect(results).toEqual([{ text: '[No output.]' }, READ_ONLY, READ_ONLY, READ_ONLY, READ_ONLY])
    expect(readdirSync(join(repo, 'mine')).sort()).toEqual(['a', 'b', 'link'])
  })

  test('.git, .claude and .fanfold cannot be changed, made or moved, and no placeholder is left', async () => {
    const cwd = tempRepo({ 'sub/.claude/settings.json': '{}' })
    const sh = shellIn(cwd, WRITE)
    const commands = [
      'touch .git/hooks/pre-commit',
      'echo >> .git/config',
      'mv .git moved',
      'mkdir -p .claude && touch .claude/settings.json',
      'rmdir .fanfold',
      'touch sub/.claude/settings.json',
      'mv sub moved',
    ]
    for (const result of await Promise.all(commands.map((command) => sh(command)))) {
      expect(result).toEqual(refusal(/Read-only file system|busy/))
    }
    expect(readdirSync(cwd).sort()).toEqual(['.git', 'sub'])
  })

  test('a protected name that is made or relinked at any depth is set aside, and the user’s own stay', async () => {
    const cwd = tempRepo({ 'own/.claude/settings.json': '{}', 'linked/a/b': '', 'linked/c/d': '' })
    symlinkSync('a', join(cwd, 'linked/.claude'))
    const { shell, warnings } = agentIn(cwd, WRITE)
    const command = `git init -q new/deep; mkdir -p new/.Claude/a; ln -s deep new/.fanfold; ln -sfn c linked/.claude`
    expect(await shell({ command })).toEqual({ text: '[No output.]' })
    const made = ['new/deep/.git', 'new/.Claude', 'new/.fanfold', 'linked/.claude']
    expect([...made, '.git', 'own/.claude'].filter((path) => existsSync(join(cwd, path)))).toEqual([
      '.git',
      'own/.claude',
    ])
    expect(warnings).toHaveLength(made.length)
  })

  test("a .git made in a repository's subfolder is set aside", async () => {
    const cwd = join(tempRepo({ 'sub/a': '' }), 'sub')
    const { shell, warnings } = agentIn(cwd, WRITE)
    await shell({ command: 'git init' })
    expect(existsSync(join(cwd, '.git'))).toBe(false)
    expect(warnings).toEqual([expect.stringContaining('renamed to .git-refused-')])
  })
})

describe('the network', () => {
  async function listening(...address) {
    const server = createServer((socket) => socket.on('error', () => {}).end('reached'))
    await once(server.listen(...address), 'listening')
    onTestFinished(() => void server.close())
    return server.address()
  }
  const connect = (...address) =>
    `node -e 'net.connect(...${JSON.stringify(address)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)'`

  test('is there only with the grant', async () => {
    const command = connect((await listening(0, '127.0.0.1')).port, '127.0.0.1')
    expect(await shellIn(tempFolder(), WRITE)(command)).toEqual({ text: 'ECONNREFUSED' })
    expect(await shellIn(tempFolder(), [...READ, 'network'])(command)).toEqual({ text: 'reached' })
  })

  test("the host's Unix sockets are out of reach, in the workspace too", async () => {
    const cwd = tempFolder({ 'node_modules/a': '' })
    for (const folder of [tempFolder(), cwd, join(cwd, 'node_modules')]) {
      const path = await listening(join(folder, 'socket'))
      expect((await shellIn(cwd, READ)(connect(path))).text).toMatch(/^E[A-Z]+$/)
    }
  })

  test('a command can still serve itself on loopback', async () => {
    const script = `const s = net.createServer((c) => { c.end("own"); s.close() }).listen(0, "127.0.0.1", () => net.connect(s.address().port, "127.0.0.1").pipe(process.stdout))`
    expect(await shellIn(tempFolder(), READ)(`node -e '${script}'`)).toEqual({
      text: 'own',
    })
  })
})

describe('secrets', () => {
  const HOME_FILES = {
    '.ssh/id_rsa': 'DUMMY',
    '.bashrc': 'echo DUMMY',
    '.cargo/credentials.toml': 'DUMMY',
    '.cargo/bin/tool': '#!/bin/sh\necho works',
    '.gitconfig': '[user]\nname = Me\n[github]\ntoken = DUMMY\n',
    '.config/fanfold/config.json': 'DUMMY',
    'state/store': 'DUMMY',
  }
  function userEnv(files) {
    const env = cleanEnv({ OPENAI_API_KEY: 'DUMMY' })
    writeFiles(env.HOME, files)
    chmodSync(join(env.HOME, '.cargo/bin/tool'), 0o755)
    return { ...env, PATH: `${env.PATH}:${env.HOME}/.cargo/bin` }
  }
  const LOOK = 'grep -rs DUMMY ~ . ; env | grep DUMMY; tool'

  test('the home folder shows its toolchains and nothing else', async () => {
    const env = userEnv({ ...HOME_FILES, 'other-project/notes': 'DUMMY' })
    expect(await shellIn(tempFolder(), WRITE, env)(`${LOOK}; git config user.name`)).toEqual({
      text: 'works\nMe',
    })
  })

  test('a workspace that is the home folder shows no dot files and no store', async () => {
    const env = userEnv({ ...HOME_FILES, notes: 'mine' })
    expect(await shellIn(env.HOME, WRITE, env)(`${LOOK}; cat notes`)).toEqual({ text: 'works\nmine' })
  })

  test("the workspace's secrets look empty, tracked or ignored, and git does not call that a change", async () => {
    const cwd = tempRepo({ '.env': 'DUMMY', '.gitignore': 'app', '.env.example': 'template' })
    writeFiles(cwd, { 'app/.env.local': 'DUMMY', 'app/tls.key': 'DUMMY', '.aws/config': 'DUMMY' })
    git(cwd, 'remote', 'add', 'origin', 'https://me:DUMMY@example.com/a.git')
    git(cwd, 'config', 'http.extraheader', 'AUTHORIZATION: DUMMY')
    const sh = shellIn(cwd, WRITE)
    expect(await sh('grep -rs DUMMY .; git diff; git status -s; cat .env.example')).toEqual({
      text: 'template',
    })
    expect(await sh('echo x > .env')).toEqual(READ_ONLY)
    expect(await sh('mkdir node_modules; mv app node_modules')).toEqual(refusal(/busy/))
    expect(readFileSync(join(cwd, '.env'), 'utf8')).toBe('DUMMY')
  })

  test('a secret that appears between two commands is hidden from the second', async () => {
    const cwd = tempFolder({ 'a/b/plain': '' })
    const sh = shellIn(cwd, READ)
    await sh('true')
    writeFiles(cwd, { 'a/b/.env': 'DUMMY' })
    expect(await sh('cat a/b/.env')).toEqual({ text: '[No output.]' })
  })

  test("the file that a cloud's variable names looks empty too", async () => {
    const cwd = tempRepo({ 'shop-1a2b.json': 'DUMMY' })
    const env = cleanEnv({ GOOGLE_APPLICATION_CREDENTIALS: join(cwd, 'shop-1a2b.json') })
    expect(await shellIn(cwd, READ, env)('cat shop-1a2b.json; git diff')).toEqual({ text: '[No output.]' })
  })

  test('a workspace inside node_modules hides its secrets too', async () => {
    const cwd = join(tempRepo({ 'node_modules/a/.env': 'DUMMY' }), 'node_modules/a')
    expect(await shellIn(cwd, READ)('cat .env')).toEqual({ text: '[No output.]' })
  })

  test('a link on PATH, from the repository, opens nothing', async () => {
    const [cwd, other] = [tempFolder(), tempFolder({ notes: 'DUMMY' })]
    symlinkSync(other, join(cwd, 'bin'))
    const env = cleanEnv({ PATH: `${process.env.PATH}:${cwd}/bin` })
    expect(await shellIn(cwd, READ, env)('cat bin/notes')).toEqual(refusal(/No such file/))
  })

  test("a command sees only its own processes, so not Fanfold's environment", async () => {
    const { text } = await shellIn(tempFolder(), READ)('cat /proc/[0-9]*/comm')
    expect(text).toContain('bash')
    expect(text).not.toContain('node')
  })
})

test('nothing is left running after the call or a cancel', async () => {
  const { command, pids } = sleeper()
  const sh = shellIn(tempFolder(), READ)
  const detached = `trap '' TERM; (env -i setsid prlimit --locks=unlimited ${command} &)`
  expect(await sh(`${detached}; echo done`)).toEqual({ text: 'done' })
  expect(pids()).toEqual([])

  const cancel = new AbortController()
  const running = sh(`${detached}; ${command}`, cancel.signal)
  await until(() => pids().length === 2)
  cancel.abort()
  await expect(running).rejects.toThrow(/abort/)
  expect(pids()).toEqual([])
})
