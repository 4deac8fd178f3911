import { expect, test } from 'vitest'
import { strictForm } from '../../../src/providers/external/codex/strict-schema.ts'
import { compileSchema } from '../../../src/schema/schema.ts'

const object = (properties, required = Object.keys(properties), more = {}) => ({
  type: 'object',
  properties,
  required,
  ...more,
})
const text = { type: 'string' }
const STRICT_KEYWORDS =
  /^(type|description|enum|anyOf|items|properties|required|additionalProperties|m..(imum|Items))$/

/** What strict mode would refuse in a schema. */
function faultsIn(node) {
  const names = Object.keys(node.properties ?? {})
  const isOpen = node.additionalProperties !== false || String(node.required) !== String(names)
  return [
    ...Object.keys(node).filter((key) => !STRICT_KEYWORDS.test(key)),
    ...(node.type || node.anyOf ? [] : ['no type']),
    ...([node.type].flat().includes('object') && isOpen ? ['open object'] : []),
    ...[Object.values(node.properties ?? {}), node.anyOf ?? [], node.items ?? []].flat().flatMap(faultsIn),
  ]
}

const tree = object({ children: { type: 'array', items: { $ref: '#' } } })
const point = { $defs: { point: object({ x: text, y: text }, ['x']) } }

test.each([
  ['an optional property', object({ a: text, b: text }, ['a']), { a: 'x', b: null }, { a: 'x' }],
  ['an optional enum', object({ a: { enum: ['x'] } }, []), { a: null }, {}],
  [
    'an optional property that may be null',
    object({ a: { type: ['string', 'null'] } }, []),
    { a: null },
    { a: null },
  ],
  [
    'optional properties in a list',
    object({ a: { type: 'array', items: object({ b: text }, []) } }),
    { a: [{ b: null }] },
    { a: [{}] },
  ],
  [
    'a nullable object',
    object({ a: { anyOf: [object({ b: text }, []), { type: 'null' }] } }),
    { a: { b: null } },
    { a: {} },
  ],
  ['a union of scalars', object({ a: { anyOf: [text, { type: 'number' }] } }), { a: '1' }, { a: '1' }],
  [
    'a constant and a pattern',
    object({ a: { const: 3 }, b: { type: 'string', pattern: '^x' } }),
    { a: 3, b: 'x' },
    { a: 3, b: 'x' },
  ],
  [
    'a definition',
    object({ a: { $ref: '#/$defs/point' } }, ['a'], point),
    { a: { x: '1', y: null } },
    { a: { x: '1' } },
  ],
  [
    'a map',
    object({ a: { type: 'object', additionalProperties: text } }),
    { a: '{"k":"v"}' },
    { a: { k: 'v' } },
  ],
  ['any value', object({ a: {}, b: true }), { a: '[1]', b: 'null' }, { a: [1], b: null }],
  [
    'a union of objects',
    object({ a: { oneOf: [object({ b: text }), object({ c: text })] } }),
    { a: '{"c":""}' },
    { a: { c: '' } },
  ],
  ['an open root', { type: 'object' }, { json: '{"k":1}' }, { k: 1 }],
  ['a recursive schema', tree, { json: '{"children":[{"children":[]}]}' }, { children: [{ children: [] }] }],
  [
    'a property named like a built-in',
    object({ valueOf: text, b: text }, ['valueOf']),
    { valueOf: 'x', b: null },
    { valueOf: 'x' },
  ],
])('%s goes to strict form and back', (_name, original, answer, value) => {
  const { schema, restore } = strictForm(original)
  expect([schema.type, ...faultsIn(schema)]).toEqual(['object'])
  expect(compileSchema(schema).problems(answer)).toEqual([])
  expect(restore(answer)).toStrictEqual(value)
  expect(compileSchema(original).problems(value)).toEqual([])
})

test('the model still reads the descriptions, and the rules that strict mode does not take', () => {
  const { schema } = strictForm(object({ a: { type: 'string', description: 'A name.', maxLength: 5 } }))
  expect(schema.properties.a.description).toBe('A name. It must satisfy {"maxLength":5}.')
})
