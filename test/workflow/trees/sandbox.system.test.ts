import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { until } from '../../support/cli.ts'
import { git, tempRepo, writeFiles } from '../../support/folders.ts'
import { userWith } from './user.ts'

test("a command in a tree uses the checkout's dependencies, and can change neither them nor the checkout", async () => {
  const repo = tempRepo({ a: 'a\n', '.env': 'KEY=hunter2', '.gitignore': 'node_modules' })
  writeFiles(repo, { 'node_modules/dep/index.js': 'module.exports = 1' })
  const probes = {
    use: `node -e "require('dep')"`,
    write: 'echo > new',
    dependency: 'echo > node_modules/dep/index.js',
    checkout: `echo > ${repo}/a && test -e ${repo}/.gitignore`,
    refs: 'git branch mine',
    secret: 'grep -q hunter2 .env',
  }
  const user = await userWith(
    `const tree = await worktree('t'), works = []
    for (const name in args) if ((await exec(args[name], { in: tree })).code === 0) works.push(name)
    return works`,
    { repo, allow: 'write,shell' },
  )
  const { value, branches } = await user.run('--args', JSON.stringify(probes))
  expect(value).toEqual(['use', 'write'])
  expect(git(repo, 'diff', '--name-only', 'main', branches[0].branch)).toBe('new')
  expect(readFileSync(join(repo, 'node_modules/dep/index.js'), 'utf8')).toBe('module.exports = 1')
  expect(user.leftovers()).toEqual([])
})

test.for([
  [
    'in a folder that is watched',
    { 'deep/a': 'a\n' },
    [
      'echo 2 >> deep/a',
      'chmod +x deep/a',
      'touch deep/new',
      `python3 -c "import mmap; f = open('mapped', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 33"`,
    ],
  ],
  ['in committed packages', { 'fixture/node_modules/b': 'b\n' }, ['echo 2 >> fixture/node_modules/b']],
])('what a check writes %s is taken back', async ([, files, commands]) => {
  const repo = tempRepo({ ...files, mapped: 'm\n' })
  const user = await userWith(
    `const tree = await worktree('t'), check = (command) => exec(command, { in: tree, check: true }), seen = []
    for (const command of args)
      seen.push([(await check(command)).code, (await check('git status -s -- ":!mapped"')).stdout])
    const mapped = await readFile('mapped', { in: tree })
    await check(args.at(-1))
    await exec('touch wanted', { in: tree })
    return { seen, mapped }`,
    { repo, allow: 'write,shell' },
  )
  const { value, branches } = await user.run('--args', JSON.stringify(commands))
  expect(value).toEqual({ seen: commands.map(() => [0, '']), mapped: 'm\n' })
  expect(git(repo, 'diff', '--name-only', 'main', branches[0].branch)).toBe('wanted')
})

/** Kills a run while its command is half done. The command waits for a file that only the test can make. */
async function killedInCommand(allow) {
  const repo = tempRepo({ a: 'a\n', '.gitignore': 'node_modules' })
  writeFiles(repo, { 'node_modules/gate/closed': '' })
  const user = await userWith(
    `const tree = await worktree('t')
    await exec('echo one >> a; touch begun; until test -e node_modules/gate/open; do sleep 0.1; done; rm begun', { in: tree })
    return tree.branch`,
    { repo, allow },
  )
  const trees = join(user.env.FANFOLD_HOME, 'worktrees/trees')
  const running = user.start()
  await until(
    () => existsSync(trees) && readdirSync(trees).some((name) => existsSync(join(trees, name, 'begun'))),
  )
  running.kill('SIGKILL')
  await running
  writeFiles(repo, { 'node_modules/gate/open': '' })
  return user
}

test('a command that was cut off is rolled back and run again unasked, and its work is kept', async () => {
  const user = await killedInCommand('write,shell')
  const { value: branch, warnings } = await user.resume()
  const [kept] = /refs\/fanfold\/\S+/.exec(warnings.join())
  expect([user.show(branch, 'a'), user.show(kept, 'begun'), user.leftovers()]).toEqual(['a\none', '', []])
})

test('one that could reach the network is asked about', async () => {
  const user = await killedInCommand('write,shell,network')
  expect(await user.resume()).toMatchObject({ errorCode: 'SIDE_EFFECTS' })
  const { value: branch } = await user.resume('--side-effects', 'repeat')
  expect(user.show(branch, 'a')).toBe('a\none')
})
