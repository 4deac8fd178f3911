// Resumed runs must draw the numbers that they drew before, so any change here makes old runs pay again.
import { imul } from './intrinsics.ts'

let seedLow = 0
let seedHigh = 0
let salt = 0
let stale = true
let [a, b, c, counter] = [0, 0, 0, 0]

export function setSeed(seed: string): void {
  for (let i = 0; i < seed.length; i++) {
    seedLow = imul(seedLow ^ seed.charCodeAt(i), 0x01000193) + 1
    seedHigh = imul(seedHigh ^ seedLow, 0x5bd1e995) ^ (seedHigh >>> 15)
  }
}

/** Most results are followed by no draw, so the work waits for one. */
export function setSalt(value: number): void {
  salt = value
  stale = true
}

/** The Small Fast Chaotic generator, sfc32. */
function next(): number {
  const value = (a + b + counter) | 0
  counter = (counter + 1) | 0
  a = b ^ (b >>> 9)
  b = (c + (c << 3)) | 0
  c = (((c << 21) | (c >>> 11)) + value) | 0
  return value
}

export function random(): number {
  if (stale) {
    stale = false
    a = seedLow ^ (salt / 2 ** 32)
    b = seedHigh
    c = salt | 0
    counter = 1
    for (let i = 0; i < 15; i++) next()
  }
  return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53
}
