import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { newUser } from '../support/cli.ts'
import { cleanEnv } from '../support/folders.ts'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const PAGES = readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))
const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const firstBlock = (path, language) => new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(read(path))[1]
const anchorsOf = (path) =>
  [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

test('every link leads somewhere, and the README lists every page', () => {
  const broken = ['README.md', 'CONTRIBUTING.md', ...PAGES].flatMap((page) =>
    [
      ...read(page)
        .replace(/```[^]*?```|`[^`\n]*`/g, '')
        .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
    ].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${page}: ${link}`
    }),
  )
  expect(broken).toEqual([])
  expect(PAGES.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([])
})

test('every error code is explained', () => {
  const codes = [...read('src/errors.ts').matchAll(/\| '(\w+)'/g)].map(([, code]) => code)
  expect(codes.length).toBeGreaterThan(40)
  expect(codes.filter((code) => !read('docs/errors.md').includes(`\`${code}\``))).toEqual([])
})

test("the library's example runs against the built package, and the process then ends by itself", async () => {
  const options = { cwd: ROOT, env: cleanEnv(), extendEnv: false, input: firstBlock('docs/library.md', 'js') }
  expect((await execa(process.execPath, ['--input-type=module'], options)).stdout).toBe("[ 'FAN', 'FOLD' ]")
})

test.for(['README.md', 'docs/scripts.md'])(
  'the first script of %s runs, with the example config',
  async (page) => {
    const { json } = newUser({
      files: { 'a.js': firstBlock(page, 'js'), 'config.json': firstBlock('docs/config.md', 'json') },
    })
    const outcome = await json([
      'run',
      'a.js',
      '--dry-run',
      '--config',
      'config.json',
      '--args',
      '{"folders": ["src"]}',
    ])
    expect(outcome).toMatchObject({ stopReason: 'completed', failures: [] })
    expect(outcome.agentsStarted).toBeGreaterThan(1)
  },
)
