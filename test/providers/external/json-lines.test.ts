import fc from 'fast-check'
import { expect, test } from 'vitest'
import { JsonLines } from '../../../src/process/json-lines.ts'

const message = fc
  .dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }))
  .map((value) => JSON.stringify(value))
const junk = fc.oneof(
  fc.string({ unit: 'binary' }).map((text) => `>${text.replaceAll('\n', '')}`),
  message.map((line) => line.slice(0, -1)),
  fc.constantFrom('', 'null', '[{}]', '"{}"'),
)
const line = fc.oneof(
  message.map((text) => ({ text, good: true })),
  junk.map((text) => ({ text, good: false })),
)

test('every message arrives once and in order, whatever lies between them and wherever the text is cut', () => {
  const property = fc.property(
    fc.array(line),
    fc.constantFrom('\n', '\r\n'),
    fc.integer({ min: 1, max: 99 }),
    (lines, end, size) => {
      const received = []
      const reader = new JsonLines((value) => received.push(value))
      const text = lines.map((entry) => entry.text + end).join('')
      for (let at = 0; at < text.length; at += size) reader.push(text.slice(at, at + size))
      expect(received).toEqual(lines.filter(({ good }) => good).map((entry) => JSON.parse(entry.text)))
    },
  )
  fc.assert(property, { seed: 5, numRuns: 300 })
})

test('the limit is on one line, and holds before that line ends', () => {
  const received = []
  const reader = new JsonLines((value) => received.push(value), 10)
  reader.push('{"a":1234}\n'.repeat(3) + '{"a":12345')
  expect(received).toHaveLength(3)
  expect(() => reader.push('6')).toThrow('a line of over 10 bytes')
})
