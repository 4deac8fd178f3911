import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { FanfoldError } from '../../src/errors.ts'
import { compileScript } from '../../src/script/compile.ts'

const AsyncFunction = (async () => {}).constructor
const META = `export const meta = { name: 'n', description: 'd' }`
const failure = (script, more = {}) =>
  compileScript({ script, file: 'a.js', ...more }).then(
    () => undefined,
    (error) => error,
  )
const evaluate = async (script, file = 'a.js') =>
  new AsyncFunction((await compileScript({ script, file })).program.body)()

describe('parsing', () => {
  test('a script is a function body with top-level await and return', async () => {
    expect(await evaluate('for await (const n of [1]) return await n')).toBe(1)
  })

  test('a BOM, a shebang and CRLF are accepted and move no line', async () => {
    expect(await evaluate('\ufeff#!/usr/bin/env fanfold\r\nreturn `a\r\nb`\r\n')).toBe('a\nb')
    expect((await failure('\ufeff#!x\r\n\r\nconst = 1')).message).toMatch(/^a\.js:3:7: /)
  })

  test('an error gives the file, line and column, and the line with a caret', async () => {
    expect(await failure('log("a")\nconst n: number = 1')).toMatchObject({
      code: 'SCRIPT_PARSE',
      message: [
        'a.js:2:8: Missing initializer in const declaration.',
        '  2 | const n: number = 1',
        '    |        ^',
        'This looks like TypeScript. Remove the types, or save the script in a file that ends in .ts.',
      ].join('\n'),
    })
  })

  test('only the part of a long line near the error is shown', async () => {
    const { message } = await failure(`${'log(1);'.repeat(5000)}const = 1;${'log(1);'.repeat(5000)}`)
    const [, line, caret] = message.split('\n')
    expect(message.length).toBeLessThan(400)
    expect(line[caret.indexOf('^')]).toBe('=')
  })

  test.each([
    ['function f(a: string) {}', 'TypeScript'],
    ['const f = (a: Item[]) => a', 'TypeScript'],
    ['interface A { a: 1 }', 'TypeScript'],
    ['type A = 1', 'TypeScript'],
    ['const a = b as const', 'TypeScript'],
    ['const a = b!.c', 'TypeScript'],
    ['const a = new Set<string>()', 'TypeScript'],
    ['```js\nreturn 1\n```', 'Markdown fences'],
    ['return 1\n```', 'Markdown fences'],
    ['export default async function () {}', 'export default'],
    ['export const other = 1', 'Only "export const meta'],
    ['[1].map((n) => await agent(n))', 'Write async before'],
    ['function f() { log(`${await g()}`) }', 'Write async before'],
    ['agent(`Run `npm test` now`)', 'backtick'],
    ['agent(`Run `--help` now`)', 'backtick'],
    ['agent(`Answer as\n```json\n{}\n```\n`)', 'backtick'],
    ['agent(`never closed)', 'never closed'],
    ["agent('one\ntwo')", 'cannot span lines'],
    ["agent('don't')", 'A quote inside'],
    ['agent(“a”)', 'typographic'],
    ['log(1)\\nlog(2)', 'escaped twice'],
    ['if (a) {\n  log(1)\n', 'The { on line 1 is never closed'],
    ['parallel([\n() => 1\n)', 'The [ on line 1 is still open'],
    ['const a = {\n b: 1\n c: 2 }', 'comma'],
    ['[1].map((n) => { a: n, b: n })', 'in parentheses'],
    ['# a comment', 'Comments start with'],
    ['let a; let a', 'Rename'],
  ])('%j names its likely cause', async (script, cause) => {
    expect(await failure(script)).toMatchObject({
      code: 'SCRIPT_PARSE',
      message: expect.stringContaining(cause),
    })
  })

  test.each(['}); (async function () {', '} {', '*/', 'return 1 /*'])(
    '%j cannot close its wrapper',
    async (script) => {
      expect((await failure(script)).code).toBe('SCRIPT_PARSE')
    },
  )

  test.each([
    ["import fs from 'node:fs'", 'a.js'],
    ["import fs from 'node:fs'", 'a.ts'],
    ["import 'x'", 'a.ts'],
    [`${META}\nfunction later() { return import('x') }`, 'a.js'],
    ['log(import.meta.url)', 'a.js'],
    [`return ${'1 + '.repeat(2000)}import('x')`, 'a.js'],
  ])('an import is refused before the start (%#)', async (script, file) => {
    expect((await failure(script, { file })).message).toContain('cannot import')
  })

  test('the word import may appear in strings, comments and property names', async () => {
    expect(
      await evaluate(
        `// import('x')\nconst a = { import: () => "import('x')", export: 1 }\nreturn a.import()`,
      ),
    ).toBe("import('x')")
  })

  test('a script past the limits is refused', async () => {
    expect((await failure(' '.repeat(3_000_000))).code).toBe('INPUT_TOO_LARGE')
    expect((await failure(`${'['.repeat(300)}${']'.repeat(300)}`)).message).toContain('nested more than 200')
    for (const file of ['a.js', 'a.ts'])
      expect((await failure(`${'!'.repeat(500_000)}1`, { file })).code).toBe('SCRIPT_PARSE')
  })

  test('whatever the text, it is refused with a code or gives a valid function body', async () => {
    const piece = fc.constantFrom(
      ...'( ) [ ] { } ` ${ \' " / // /* */ <!-- --> < > => : ; , . = + ! ? \\ # @ a 1 1n é \ud83d \u2028 \r \n await return import export default const type enum class async function as meta'.split(
        ' ',
      ),
      META,
      'export const meta =',
      'import type A from "a"\n',
      'export {}',
    )
    await fc.assert(
      fc.asyncProperty(
        fc.array(piece, { maxLength: 8 }),
        fc.constantFrom('a.js', 'a.ts'),
        async (pieces, file) => {
          const outcome = await compileScript({ script: pieces.join(' '), file })
            .then(({ program }) => new AsyncFunction(program.body))
            .catch((error) => error)
          expect([AsyncFunction, FanfoldError].some((kind) => outcome instanceof kind)).toBe(true)
        },
      ),
      { seed: 1, numRuns: 2000 },
    )
  })
})

describe('TypeScript', () => {
  test('types are removed and every token keeps its line and column', async () => {
    const lines = [
      "import type { A } from './a'",
      "import { type B, type C as D } from './b'",
      'interface Row {',
      '  a: 1 }',
      'const é: Map<"😀", number> = new Map<"😀", number>(); const first = 1 as number, second = `${first! as 1} x`',
      'const twice = <T,>(value: T): T[] => [value, value]; const third = twice<string>(second)',
      'export type { Row }',
      'export {}',
      'return third satisfies string[]',
    ]
    const script = lines.join('\r\n')
    const body = (await compileScript({ script, file: 'a.ts' })).program.body.split('\n')
    expect(body).toHaveLength(lines.length)
    for (const [index, line] of body.entries()) {
      for (const word of line.matchAll(/[^\s;]+/g))
        expect(lines[index].slice(word.index, word.index + word[0].length)).toBe(word[0])
    }
    expect(await evaluate(script, 'a.ts')).toEqual(['1 x', '1 x'])
  })

  test('enums and parameter properties work', async () => {
    expect(
      await evaluate(
        'enum E { a = 2 }\nclass C { constructor(readonly n: E) {} }\nreturn new C(E.a).n',
        'a.mts',
      ),
    ).toBe(2)
  })

  test('a removed declaration does not join its neighbours', async () => {
    expect(
      await evaluate('const a = [1]\ntype T = 1;\n[0].forEach((n) => a.push(n))\nreturn a', 'a.ts'),
    ).toEqual([1, 0])
  })

  test.each([
    'const f = (n: number): {\n n: number\n} => ({ n })\nreturn f(1).n',
    'const f = async <\nT,\n>(n: T) => n\nreturn f<\nnumber\n>(1)',
    'function f(a: string): 1\nfunction f(this: void, a?: unknown) { return 1 }\nreturn f()',
    'abstract class A<T> implements I { private static readonly n?: T; declare m: 1; o!: 1; abstract f(): void; [k: string]: unknown }\nclass B extends A<1> { override f() { return 1 } }\nreturn new B().f()',
    'class A { constructor(a = 0, private readonly n = 1) {} }\nreturn new A().n',
    'export interface A {}\nexport type B = 1\nexport default interface C {}\ndeclare const d: 1\nreturn 1',
    'let n = 0\ntype T = 1\n;[1].forEach((m) => (n = m))\nreturn n',
    'let n = 0\ninterface T {}\n[1].forEach((m) => (n = m))\nreturn n',
    'const type = { readonly: 1, declare: 0 }\nreturn <number>type.readonly! + (type.declare as number)',
    'const id = <type>(n: type) => n\nreturn `${id<1>(1) as 1}`.length',
  ])('%j runs as TypeScript means it', async (script) => {
    expect(await evaluate(script, 'a.ts')).toBe(1)
  })

  test.each([
    'const n: number = 1\nexport default n',
    'export default\n  // Why.\n  (await Promise.resolve(1)) as number; // Done.',
    "export const meta = { name: 'a', description: 'b' }\nexport default{ n: 1 }.n\ntype After = 1",
  ])('%j ends in its result', async (script) => {
    expect(await evaluate(script, 'a.ts')).toBe(1)
  })

  test.each([
    ['export default 1', 'a.js', 'export default'],
    ['export default 1\nlog("never")', 'a.ts', 'the last statement'],
    ['export default async () => 1', 'a.ts', 'the last statement'],
    ['export default await import("fs")', 'a.ts', 'cannot import'],
    ['export const meta = import("fs")', 'a.ts', 'cannot import'],
  ])('%j in %s is refused', async (script, file, message) => {
    expect((await failure(script, { file })).message).toContain(message)
  })

  test('a namespace is refused rather than removed with its code', async () => {
    expect((await failure('log(1)\nnamespace N { log(2) }', { file: 'a.ts' })).message).toMatch(
      /^a\.ts:2:1: A namespace/,
    )
  })

  test('a nest that takes exponential time to parse is refused', async () => {
    const script = `let a = ${'(a = '.repeat(40)}1${') => 1'.repeat(40)}`
    expect((await failure(script, { file: 'a.ts' })).message).toContain('takes too long')
  })

  test('a syntax error has its true place', async () => {
    expect((await failure('type A = 1\nconst a: = 1', { file: 'a.ts' })).message).toMatch(/^a\.ts:2:10: /)
    expect((await failure('type A = 1\nlet a: A; let a: A', { file: 'a.ts' })).message).toMatch(
      /^a\.ts:2:15: /,
    )
  })
})

describe('meta', () => {
  test('without any, the name comes from the file', async () => {
    expect((await compileScript({ script: '', file: 'x/my audit.ts' })).meta.name).toBe('my audit')
    expect(await compileScript({ script: '' })).toMatchObject({
      meta: { name: 'workflow' },
      program: { dialect: 'fanfold' },
    })
  })

  test('all violations are reported together', async () => {
    const meta = { name: ' ', colour: 1, phases: [{ detail: 2 }, 'a'], argsSchema: { type: 'banana' } }
    const { code, message } = await failure('', { meta })
    expect(code).toBe('META_INVALID')
    for (const path of [
      'name',
      'description',
      'colour',
      'phases[0].title',
      'phases[0].detail',
      'phases[1]',
      'argsSchema',
    ]) {
      expect(message).toContain(`meta.${path}`)
    }
  })

  test("an exported literal wins, selects Claude Code's dialect and leaves the body in place", async () => {
    const script =
      '// first\nexport const meta={name:`n`,"description":"a"+\n"b",version:-1,phases:["A",{title:"B",tint:!0}]};return 1'
    const { meta, program } = await compileScript({ script, meta: { name: 'other' } })
    expect(meta).toEqual({ name: 'n', description: 'ab', phases: [{ title: 'A' }, { title: 'B' }] })
    expect(program.dialect).toBe('claude-code')
    expect(program.body.indexOf('return 1')).toBe(script.indexOf('return 1'))
    expect(program.body.split('\n')).toHaveLength(3)
  })

  test('the script can read its meta', async () => {
    expect(await evaluate(`${META}\nreturn meta.name`)).toBe('n')
  })

  test('the literal may be typed', async () => {
    const script = "export const meta: Meta = { name: 'n', description: 'd' } as const"
    expect((await compileScript({ script, file: 'a.ts' })).meta.name).toBe('n')
  })

  test.each([
    'name',
    'f()',
    '`${1}`',
    '{ ...rest }',
    '{ [key]: 1 }',
    '{ get a() {} }',
    '[, 1]',
    '/a/',
    '1 + 1',
  ])('a meta that holds %s is refused, not evaluated', async (value) => {
    expect(
      await failure(`export const meta = {\n name: 'n', description: 'd', extra: ${value} }`),
    ).toMatchObject({
      code: 'META_INVALID',
      message: expect.stringMatching(/^a\.js:2:\d+: The meta must be a plain literal/),
    })
  })

  test('__proto__ in the literal supplies no field', async () => {
    expect(
      (await failure("export const meta = { __proto__: { name: 'n' }, description: 'd' }")).message,
    ).toContain('meta.name')
  })
})
