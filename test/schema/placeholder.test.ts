import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compileSchema, placeholderFor } from '../../src/schema/schema.ts'

const object = (properties, more = {}) => ({ type: 'object', properties, ...more })
const string = { type: 'string' }

test('every property is present, arrays are not empty, strings are not blank and nothing is null', () => {
  const schema = object({
    ok: { type: 'boolean' },
    count: { type: 'integer' },
    level: { enum: [null, '', 'high'] },
    note: { anyOf: [{ type: 'null' }, string] },
    files: { type: ['null', 'array'], items: object({ path: string }) },
  })
  expect(placeholderFor(schema, 'scan')).toEqual({
    ok: true,
    count: 1,
    level: 'high',
    note: 'placeholder note from scan',
    files: [{ path: 'placeholder path from scan' }],
  })
})

test('a valid example at the root is the answer, and an invalid one is not', () => {
  expect(placeholderFor(object({ a: string }, { examples: [{ a: 'mine' }] }), 'x')).toEqual({ a: 'mine' })
  expect(placeholderFor(object({ a: { const: 1 } }, { examples: [{ a: 2 }] }), 'x')).toEqual({ a: 1 })
})

test('a recursive schema appears once inside itself', () => {
  const tree = object({ children: { type: 'array', items: { $ref: '#' } } }, { required: ['children'] })
  expect(placeholderFor(tree, 'x')).toEqual({ children: [{ children: [] }] })
  const list = object({ next: { anyOf: [{ $ref: '#' }, { type: 'null' }] } }, { required: ['next'] })
  expect(placeholderFor(list, 'x')).toEqual({ next: { next: null } })
})

test('a schema that nothing satisfies still gives an answer of its shape', () => {
  const schema = object({ a: { type: 'string', minLength: 3, maxLength: 2 } }, { required: ['a'] })
  expect(placeholderFor(schema, 'x')).toEqual({ a: expect.any(String) })
})

const FORMATS =
  'date time date-time duration uri uri-reference uri-template url email hostname ipv4 ipv6 regex uuid json-pointer json-pointer-uri-fragment relative-json-pointer'.split(
    ' ',
  )
const PATTERNS = [
  '^[A-Z]{2,5}-\\d+$',
  '^[0-9a-f]{40}$',
  '\\.(ts|js)$',
  '^v?\\d+\\.\\d+\\.\\d+(-[a-z.]+)?$',
  '^[^\\s/]+(/[^\\s/]+)*$',
  '^\\p{Lu}\\p{Ll}+$',
  '^(\\w)x\\1$',
  '^(?!a)[a-z]+$',
  '^(?=.*\\d)(?=.*[A-Z]).{8,}$',
  '^[\\u4e00-\\u9fff]+$',
  '\\S',
  '^#[\\w-.]+\\b',
]

const HARD = [
  ...FORMATS.map((format) => ({ type: 'string', format })),
  ...PATTERNS.map((pattern) => ({ type: 'string', pattern })),
  { type: 'string', pattern: '^[a-z]+-[0-9]+$', minLength: 20, maxLength: 24 },
  { type: 'number', exclusiveMinimum: 0, exclusiveMaximum: 0.001 },
  { type: 'number', multipleOf: 0.1, minimum: 0.25, maximum: 0.35 },
  { type: 'integer', allOf: [{ multipleOf: 4 }, { multipleOf: 6 }], exclusiveMaximum: -5 },
  { oneOf: [object({ a: string }), object({ b: string }, { required: ['b'] })] },
  object({ a: string, b: string, c: string }, { oneOf: [{ required: ['a'] }, { required: ['b'] }] }),
  { allOf: [object({ a: { type: 'integer' } }), object({ a: { minimum: 7 } }, { required: ['a', 'b'] })] },
  object(
    { ok: { type: 'boolean' } },
    JSON.parse('{"if":{"properties":{"ok":{"const":true}}},"then":{"required":["why"]}}'),
  ),
  {
    type: 'array',
    minItems: 4,
    uniqueItems: true,
    items: object({ a: { type: 'boolean' }, b: { enum: [1, 2] } }, { required: ['a', 'b'] }),
  },
  { type: 'array', prefixItems: [string, { type: 'integer' }], items: false },
  { type: 'array', items: { type: 'integer' }, contains: { minimum: 10 }, minContains: 2 },
  { type: 'object', patternProperties: { '^x-\\d$': string }, additionalProperties: false, minProperties: 2 },
  {
    type: 'object',
    propertyNames: { enum: ['a', 'b'] },
    additionalProperties: { type: 'integer' },
    minProperties: 2,
  },
  object({ a: string, b: string, c: string }, { maxProperties: 1, required: ['c'] }),
  object({ a: string }, { dependentRequired: { a: ['b'] } }),
  { type: 'integer', not: { enum: [1, 2] } },
  JSON.parse('{"type":"object","properties":{"__proto__":{"type":"integer"}},"required":["__proto__"]}'),
]

test.each(HARD)('the placeholder satisfies %j', (inner) => {
  const schema = object({ value: inner }, { required: ['value'] })
  expect(compileSchema(schema).problems(placeholderFor(schema, 'a label'))).toEqual([])
})

test('the placeholder of a generated schema is valid, complete and the same each time', () => {
  const range = fc.tuple(fc.integer({ min: -50, max: 50 }), fc.integer({ min: 7, max: 60 }))
  const plentiful = fc.oneof(
    range.map(([from, span]) => ({ type: 'integer', minimum: from, maximum: from + span })),
    range.map(([from, span]) => ({
      type: 'number',
      exclusiveMinimum: from / 100,
      exclusiveMaximum: (from + span) / 100,
    })),
    range.map(([from, span]) => ({
      type: 'string',
      minLength: Math.abs(from),
      maxLength: Math.abs(from) + span,
    })),
    fc.constantFrom(...HARD.slice(0, FORMATS.length + PATTERNS.length)),
  )
  const { root } = fc.letrec((tie) => ({
    root: fc
      .dictionary(fc.string(), tie('any'), { minKeys: 1, maxKeys: 4 })
      .map((properties) => object(properties, { additionalProperties: false })),
    any: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(plentiful, fc.constantFrom(...HARD, { $ref: '#/$defs/id' })),
      fc.jsonValue({ maxDepth: 1 }).map((value) => ({ const: value })),
      tie('root'),
      fc.tuple(tie('any'), fc.nat(3)).map(([items, minItems]) => ({ type: 'array', items, minItems })),
      fc
        .tuple(plentiful, fc.nat(5))
        .map(([items, minItems]) => ({ type: 'array', items, minItems, uniqueItems: true })),
      tie('any').map((inner) => ({ anyOf: [{ type: 'null' }, inner] })),
      tie('any').map((inner) => ({ allOf: [inner, { description: 'more' }] })),
      fc.tuple(tie('any'), tie('any')).map((options) => ({
        oneOf: options.map((value, kind) =>
          object({ kind: { const: kind }, value }, { required: ['kind', 'value'] }),
        ),
      })),
    ),
  }))
  fc.assert(
    fc.property(root, fc.string(), (generated, label) => {
      const schema = { ...generated, $defs: { id: { type: 'string', format: 'uuid' } } }
      const value = placeholderFor(schema, label)
      expect(compileSchema({ ...schema, required: Object.keys(schema.properties) }).problems(value)).toEqual(
        [],
      )
      expect(placeholderFor(schema, label)).toEqual(value)
    }),
    { seed: 1, numRuns: 200 },
  )
})
