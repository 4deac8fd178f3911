import type { Schema } from '@cfworker/json-schema'
import { patternSamples } from './pattern-sample.ts'

/** How many different values of one kind are on offer, for arrays of unique items. */
const VARIANTS = 1000
const MAX_LENGTH = 1_000_000

const instant = (n: number): string => new Date(Date.UTC(2025, 0, n, 12, 0, n - 1)).toISOString()
const address = (n: number): string => `https://example.com/placeholder-${n}`
const FORMATS: Record<string, (n: number) => string> = {
  date: (n) => instant(n).slice(0, 10),
  time: (n) => instant(n).slice(11),
  'date-time': instant,
  duration: (n) => `P${n}D`,
  uri: address,
  url: address,
  'uri-reference': address,
  'uri-template': address,
  email: (n) => `user${n}@example.com`,
  hostname: (n) => `host${n}.example.com`,
  ipv4: (n) => `192.0.${2 + (n >> 8)}.${n % 256}`,
  ipv6: (n) => `2001:db8::${n}`,
  regex: (n) => `placeholder${n}`,
  uuid: (n) => `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
  'json-pointer': (n) => `/placeholder/${n}`,
  'json-pointer-uri-fragment': (n) => `#/placeholder/${n}`,
  'relative-json-pointer': (n) => `${n}/placeholder`,
}

/** The tightest lower bound that any of the schemas sets. */
export function atLeast(schemas: Schema[], keyword: string, otherwise = 0): number {
  return Math.max(otherwise, ...schemas.map((schema) => schema[keyword] ?? otherwise))
}

export function atMost(schemas: Schema[], keyword: string): number {
  return Math.min(...schemas.map((schema) => schema[keyword] ?? Infinity))
}

/** Strings that may satisfy all the schemas, best first. `text` is the one to use where any will do. */
export function* strings(schemas: Schema[], text: string, followPatterns: boolean): Generator<string> {
  const least = Math.min(atLeast(schemas, 'minLength'), MAX_LENGTH)
  const most = atMost(schemas, 'maxLength')
  const fit = (value: string): string => {
    const characters = [...value].slice(0, most)
    return characters.join('') + 'x'.repeat(Math.max(least - characters.length, 0))
  }
  const format = FORMATS[schemas.find((schema) => schema.format)?.format ?? '']
  const variant = format ?? ((n: number) => fit(n === 1 ? text : `${n} ${text}`))
  yield variant(1)
  for (const { pattern } of followPatterns ? schemas : []) {
    if (pattern === undefined) continue
    for (const sample of patternSamples(pattern, least)) if (sample.trim()) yield fit(sample)
  }
  for (let n = 2; n <= VARIANTS; n++) yield variant(n)
  yield* ['a@b.co', 'http://a.co', 'a.co', ...'abcdefghijklmnopqrstuvwxyz', ' ', ''].map(fit)
}

/** Numbers that may satisfy all the schemas, from the nearest to 1 outward. */
export function* numbers(schemas: Schema[]): Generator<number> {
  const least = Math.max(
    atLeast(schemas, 'minimum', -Infinity),
    atLeast(schemas, 'exclusiveMinimum', -Infinity),
  )
  const most = Math.min(atMost(schemas, 'maximum'), atMost(schemas, 'exclusiveMaximum'))
  const start = Math.min(Math.max(1, least), most)
  const step = Math.max(0, ...schemas.map(({ multipleOf }) => multipleOf ?? 0)) || 1
  for (const direction of [1, -1]) {
    for (let n = 0; n < VARIANTS; n++) {
      const exact = (Math.round(start / step) + direction * n) * step
      const value = Number.isInteger(exact) ? exact + 0 : Number(exact.toPrecision(14))
      if (Number.isFinite(value) && value >= least && value <= most) yield value
      else if (n > 1) break
    }
  }
  yield start
  const span = Number.isFinite(most - least) ? most - least : Math.abs(start) || 1
  for (let n = 2; n < 50; n++) yield* [start + span / n, start - span / n].filter(Number.isFinite)
}
