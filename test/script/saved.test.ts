import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { findWorkflow, listWorkflows, readScript } from '../../src/script/saved.ts'
import { tempFolder, writeFiles } from '../support/folders.ts'

const named = (name) => `export const meta = { name: '${name}', description: 'About ${name}' }`

/** Paths start with home/ or repo/. The workspace is repo/app. */
function setUp(files = {}) {
  const root = tempFolder({ 'repo/.git/HEAD': '', 'repo/app/.fanfold/workflows/README.md': '', ...files })
  const places = { cwd: join(root, 'repo/app'), env: { HOME: join(root, 'home') } }
  return {
    root,
    places,
    find: (name) => findWorkflow({ name }, places),
    link: (to, from) => symlinkSync(join(root, to), join(root, from)),
  }
}

test('a name is looked for in the package, then with the user, then from the workspace up to the repository root', async () => {
  const order = [
    'home/.config/fanfold',
    'home/.claude',
    'repo/app/.fanfold',
    'repo/app/.claude',
    'repo/.fanfold',
    'repo/.claude',
  ]
  const files = order.flatMap((folder, rank) => [
    [`${folder}/workflows/map.js`, 'shadow'],
    ...order.slice(0, rank + 1).map((_, n) => [`${folder}/workflows/w${n}.js`, '']),
  ])
  const { root, find } = setUp({ ...Object.fromEntries(files), '.claude/workflows/above.js': '' })
  expect(await find('map')).toMatchObject({ builtin: 'map', meta: { name: 'map' } })
  for (const [rank, folder] of order.entries())
    expect((await find(`w${rank}`)).file).toBe(join(root, folder, `workflows/w${rank}.js`))
  await expect(find('above')).rejects.toMatchObject({
    code: 'NOT_FOUND',
    message: expect.stringContaining('map, ralph, review, w0'),
  })
})

test('outside a repository, parent folders are not searched', async () => {
  const root = tempFolder({ '.claude/workflows/above.js': '', 'app/.claude/workflows/here.ts': '' })
  const listed = await listWorkflows({ cwd: join(root, 'app'), env: { HOME: join(root, 'home') } })
  expect(listed.filter(({ origin }) => origin !== 'built-in').map(({ name }) => name)).toEqual(['here'])
})

test("the name in a meta works too, and the workspace cannot shadow the user's with either", async () => {
  const { find, places } = setUp({
    'home/.claude/workflows/file.js': named('mine'),
    'repo/.claude/workflows/mine.js': named('file'),
    'repo/.claude/workflows/other.js': named('theirs'),
  })
  expect((await find('mine')).file).toContain('home')
  expect((await find('file')).file).toContain('home')
  expect((await find('theirs')).file).toContain('other.js')
  expect((await listWorkflows(places)).map(({ name }) => name)).not.toContain('mine')
})

test("an installed plugin's workflow is plugin:name", async () => {
  const { root, find } = setUp({ 'cache/workflows/scan.js': 'return 1' })
  const plugins = { 'safety@market': [{ installPath: join(root, 'cache') }] }
  writeFiles(root, { 'home/.claude/plugins/installed_plugins.json': JSON.stringify({ plugins }) })
  expect((await find('safety:scan')).script).toBe('return 1')
})

test.each(['../../secret', '../workflows/a', '/etc/passwd', '__proto__', '', 'a\0'])(
  'the name %j finds nothing',
  async (name) => {
    const { find } = setUp({ 'repo/app/secret.js': '', 'repo/app/.fanfold/workflows/a.js': '' })
    await expect(find(name)).rejects.toMatchObject({ code: 'NOT_FOUND' })
  },
)

test('links cannot lead out of the repository or to a secret', async () => {
  const saved = 'repo/app/.fanfold/workflows'
  const { find, link, places, root } = setUp({
    'out/workflows/far.js': 'TOKEN',
    'repo/.env': 'TOKEN',
    'repo/near.js': '1',
    [`${saved}/side.js`]: '',
  })
  link('out/workflows/far.js', `${saved}/out.js`)
  link('repo/.env', `${saved}/env.js`)
  link('repo/.env', `${saved}/side.meta.json`)
  link('repo/near.js', `${saved}/near.js`)
  link('out', 'repo/.claude')
  for (const name of ['out', 'env', 'side'])
    await expect(find(name)).rejects.toMatchObject({ code: 'PERMISSION_DENIED' })
  await expect(find('far')).rejects.toMatchObject({ code: 'NOT_FOUND' })
  expect((await find('near')).script).toBe('1')
  expect(JSON.stringify(await listWorkflows(places))).not.toContain('TOKEN')
  await expect(readScript(join(root, saved, 'side.js'))).rejects.toMatchObject({ code: 'PERMISSION_DENIED' })
})

test("a scriptPath stays inside the workspace or the user's workflow folders", async () => {
  const { root, places, link } = setUp({
    'repo/app/lib/a.js': 'a',
    'home/.claude/workflows/lib/b.js': 'b',
    'home/c.js': '',
    'repo/app/.env': '',
    'repo/app/.env.js': '',
  })
  link('home/c.js', 'repo/app/link.js')
  const at = (scriptPath) =>
    findWorkflow({ scriptPath }, places).then(
      ({ script }) => script,
      ({ code }) => code,
    )
  expect(await at('lib/a.js')).toBe('a')
  expect(await at(join(root, 'home/.claude/workflows/lib/b.js'))).toBe('b')
  expect(await at('missing.js')).toBe('NOT_FOUND')
  for (const path of ['../../home/c.js', '../missing.js', 'link.js', '.env', '.env.js'])
    expect(await at(path)).toBe('PERMISSION_DENIED')
})

test('a broken file is listed with its error, beside the others', async () => {
  const saved = 'repo/.claude/workflows'
  const { places, root, link } = setUp({
    [`${saved}/bad.js`]: 'const = 1',
    [`${saved}/binary.js`]: Buffer.from([0xff, 0xfe, 0]),
    [`${saved}/good é.ts`]: '\ufeffreturn 1',
    [`${saved}/good é.meta.json`]: '\ufeff{ "name": "good", "description": "Fine" }\r\n',
    [`${saved}/json.js`]: '',
    [`${saved}/json.meta.json`]: '{,}',
    [`${saved}/fanfold.d.ts`]: '',
  })
  mkdirSync(join(root, saved, 'folder.js'))
  link('nowhere', `${saved}/lost.js`)
  expect((await listWorkflows(places)).filter(({ origin }) => origin === 'workspace')).toMatchObject([
    { name: 'bad', error: expect.stringContaining('bad.js:1:7') },
    { name: 'binary', error: expect.stringContaining('UTF-8') },
    { name: 'good é', description: 'Fine' },
    { name: 'json', error: expect.stringContaining('not valid JSON') },
    { name: 'lost', error: expect.stringContaining('no such file') },
  ])
})
