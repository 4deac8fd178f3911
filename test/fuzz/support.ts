import fc from 'fast-check'

/** `FUZZ=20 FUZZ_SEED=7` makes twenty times the runs from another seed. */
export function runs(count) {
  return { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: count * Number(process.env.FUZZ ?? 1) }
}

/** Names that every object already has. */
export const INHERITED = ['__proto__', 'constructor', 'toString', 'valueOf', 'hasOwnProperty']

/** Text made of `pieces`, which reaches a parser's branches where random characters would not. */
export function textOf(pieces, maxLength = 8) {
  return fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((parts) => parts.join(''))
}

/** JSON whose objects have `keys`, and whose leaves include `leaves`. */
export function jsonWith(keys, leaves) {
  const key = fc.constantFrom(...keys, ...INHERITED)
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 0, -1, 1.5, '', ...leaves),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
    ),
  }))
  return value
}

/** Gives `{ value }` or `{ error }`. */
export async function settle(work) {
  try {
    return { value: await work() }
  } catch (error) {
    return { error }
  }
}
