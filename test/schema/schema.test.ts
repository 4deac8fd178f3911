import { Script } from 'node:vm'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { FanfoldError } from '../../src/errors.ts'
import { compileSchema, placeholderFor } from '../../src/schema/schema.ts'

const refusal = (text) =>
  expect.objectContaining({ code: 'UNSUPPORTED_SCHEMA', message: expect.stringContaining(text) })
const nest = (levels, wrap, inner) => (levels === 0 ? inner : wrap(nest(levels - 1, wrap, inner)))

test.each([
  [{ type: 'banana' }, 'schema.type: must be one of object'],
  [{ properties: { a: 'string' } }, 'schema.properties.a: must be a schema'],
  [{ properties: { a: { type: 'string', required: true } } }, 'a.required: must be a list'],
  [{ items: { minLength: -1 } }, 'schema.items.minLength'],
  [{ anyOf: [] }, 'one or more'],
  [{ pattern: '(' }, 'schema.pattern: Invalid regular expression'],
  [{ patternProperties: { '[': {} } }, 'schema.patternProperties'],
  [{ $ref: '#/$defs/missing' }, 'names nothing'],
  [{ $ref: 'other.json' }, 'nothing is fetched'],
  [{ $ref: '#/parts/a', parts: { a: { type: 'banana' } } }, 'banana'],
  [{ $ref: '#' }, 'leads back'],
  [{ $defs: { a: { anyOf: [{ $ref: '#/$defs/b' }] }, b: { not: { $ref: '#/$defs/a' } } } }, 'leads back'],
  [{ description: 'x'.repeat(300_000) }, 'the limit is 256 KB'],
  [nest(200, (items) => ({ items }), {}), 'nested more than 128'],
  ['object', 'must be a schema'],
  [undefined, 'must be a schema'],
])('an invalid schema is refused with the place and the cause (%#)', (schema, text) => {
  expect(() => compileSchema(schema)).toThrow(refusal(text))
})

test('an answer needs an object root, and args do not', () => {
  expect(() => compileSchema({ type: 'array' }, { objectRoot: true })).toThrow(refusal('at its root'))
  expect(compileSchema({ type: 'array' }).problems([])).toEqual([])
})

test.each([
  [{ enum: ['a', 1] }, 1, 2],
  [{ type: ['string', 'null'] }, null, 1],
  [{ minimum: 1, exclusiveMinimum: true }, 2, 1],
  [{ pattern: '^[\\w-.]+\\_\\d$' }, 'a-b._1', 'a b_1'],
  [{ format: 'date' }, '2024-02-29', '2023-02-29'],
  [{ type: 'string', format: '__proto__' }, 'anything', 1],
  [{ required: ['constructor'] }, { constructor: 1 }, {}],
  [{ properties: { id: { type: 'number' }, type: { const: 1 } } }, { id: 1, type: 1 }, { id: 'a' }],
  [{ $dynamicAnchor: 'list', type: 'array', items: { $dynamicRef: '#list' } }, [[[]]], [[1]]],
  [{ items: [{ type: 'string' }], additionalItems: false }, ['a'], ['a', 1]],
  [{ allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { b: 1 }],
])('%j accepts and refuses as JSON Schema says', (schema, good, bad) => {
  expect(compileSchema(schema).problems(good)).toEqual([])
  expect(compileSchema(schema).problems(bad)).not.toEqual([])
})

test('problems give every path, and what was expected there', () => {
  const schema = compileSchema({
    type: 'object',
    required: ['title'],
    additionalProperties: false,
    properties: { rows: { items: { $ref: '#/$defs/row' } }, 'a/b é': { type: 'integer' } },
    $defs: { row: { properties: { level: { enum: ['low', 'high'] }, id: { pattern: '^\\d+$' } } } },
  })
  expect(schema.problems({ rows: [{ level: 'mid', id: 'x' }], 'a/b é': '1', extra: 1 })).toEqual([
    '(top level): lacks the required property "title"',
    'rows[0].level: is "mid", and must be one of ["low","high"]',
    'rows[0].id: must match the pattern /^\\d+$/',
    '["a/b é"]: must be of type integer, not the string "1"',
    'extra: is not allowed here; remove it',
  ])
})

test('a flood of problems is cut', () => {
  const problems = compileSchema({ items: { type: 'string' } }).problems(Array(1000).fill(1))
  expect(problems).toHaveLength(21)
  expect(problems.at(-1)).toBe('(and 980 more)')
})

const doubling = {
  $ref: '#/$defs/0',
  $defs: Object.fromEntries(
    Array.from({ length: 41 }, (_, n) => [
      n,
      n === 40 ? { type: 'string' } : { anyOf: [0, 1].map(() => ({ $ref: `#/$defs/${n + 1}` })) },
    ]),
  ),
}

test.each([
  ['a pattern', { pattern: '^(a+)+$' }, `${'a'.repeat(60)}!`],
  ['a property pattern', { patternProperties: { '^(a+)+$': {} } }, { [`${'a'.repeat(60)}!`]: 1 }],
  ['a nest of alternatives', doubling, 'text'],
])('%s that takes exponential time cannot hang the host', (_name, schema, value) => {
  expect(compileSchema(schema).problems(value)).toEqual([expect.stringContaining('took too long')])
})

test('long text buys a pattern that backtracks little time, and a large valid value has enough', () => {
  const timeouts = []
  const { runInContext } = Script.prototype
  const spy = vi.spyOn(Script.prototype, 'runInContext').mockImplementation(function (context, options) {
    timeouts.push(options.timeout)
    return runInContext.call(this, context, options)
  })
  onTestFinished(() => spy.mockRestore())
  expect(compileSchema({ pattern: '^(a+)+$' }).problems(`${'a'.repeat(1e6)}!`)).toEqual([
    expect.stringContaining('took too long'),
  ])
  expect(timeouts[0]).toBeLessThan(1000)

  const names = Array.from({ length: 4000 }, (_, index) => `src/file${index}`)
  expect(compileSchema({ uniqueItems: true, items: { pattern: '^src/' } }).problems(names)).toEqual([])
})

test('a placeholder is given even where checking it would hang', () => {
  expect(placeholderFor(doubling, 'x')).toBe('placeholder value from x')
})

test("the caller's schema is neither changed nor remembered", () => {
  const schema = { type: 'object', properties: { a: { $ref: '#' } } }
  const first = compileSchema(schema)
  expect(Object.getOwnPropertyNames(schema.properties.a)).toEqual(['$ref'])
  expect(compileSchema(structuredClone(schema))).toBe(first)
  schema.type = 'array'
  expect(first.problems({})).toEqual([])
  expect(compileSchema(schema).problems({})).toHaveLength(1)
})

test('the cache is bounded', () => {
  const first = compileSchema({ const: 'first' })
  for (let n = 0; n < 200; n++) compileSchema({ const: n })
  expect(compileSchema({ const: 'first' })).not.toBe(first)
})

test('any JSON is refused as a schema, or can check values and give a placeholder', () => {
  const keyword = fc.constantFrom(
    ...'type properties items required enum const $ref $id id $anchor $defs anyOf allOf oneOf not if then pattern format minItems minimum multipleOf dependencies dependentRequired patternProperties contains prefixItems examples __proto__ constructor a'.split(
      ' ',
    ),
  )
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(keyword, tie('value'), { maxKeys: 3 }),
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(
        'object',
        'array',
        'string',
        '#',
        '#/a',
        '#a',
        '%',
        '\ud800',
        '',
        0,
        2,
        -1,
        1e308,
        true,
        false,
        null,
      ),
      tie('schema'),
      tie('schema'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
  }))
  fc.assert(
    fc.property(schema, fc.jsonValue(), (schema, value) => {
      try {
        compileSchema(schema)
      } catch (error) {
        if (error instanceof FanfoldError) return
        throw error
      }
      expect(compileSchema(schema).problems(value).join()).not.toContain('cannot be checked')
      expect(placeholderFor(schema, 'x')).toBeDefined()
    }),
    { seed: 1, numRuns: 3000 },
  )
})
