/** Builds text from a part of a pattern. `next(n)` chooses among n options; `stretch` is how often to repeat what may repeat. */
type Part = (next: (options: number) => number, stretch: number) => string

const MAX_LENGTH = 100_000
const ALPHABET = [
  ...'abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ_-./:@#+=,;!?*%&$~^|<>()[]{}\'"`\\ \t\néжα中あ한😀',
]
const GROUP = /\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?/y
const ATOM = /\[(?:\\[^]|[^\]\\])*\]|\\(?:[pPu]\{[^}]*\}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c.|k<[^>]*>|[^])|[^]/uy
const QUANTIFIER = /(?:([*+?])|\{(\d+)(,?)(\d*)\})\??/y

/** Strings that probably match a valid pattern. Look-arounds are not followed, so the caller checks each. */
export function* patternSamples(pattern: string, minLength: number): Generator<string> {
  const whole = parse(pattern)
  const stretches = [
    1,
    minLength,
    2,
    3,
    0,
    minLength - 1,
    Math.ceil(minLength / 2),
    5,
    8,
    Math.ceil(minLength / 3),
  ]
  for (let round = 0; round < 40; round++) {
    for (const stretch of stretches) {
      let state = round
      const next = (options: number): number => {
        state = (state * 48_271) % 2_147_483_647
        return state % options
      }
      yield whole(next, Math.max(stretch, 0))
    }
  }
}

function parse(pattern: string): Part {
  let position = 0
  const captures: string[] = []
  const take = (token: RegExp): RegExpExecArray | null => {
    token.lastIndex = position
    const match = token.exec(pattern)
    if (match) position = token.lastIndex
    return match
  }

  function alternatives(): Part {
    const options: Part[][] = [[]]
    while (position < pattern.length && pattern[position] !== ')') {
      if (take(/\|/y)) options.push([])
      else options.at(-1)?.push(repeated(atom()))
    }
    return (next, stretch) =>
      (options[next(options.length)] ?? []).map((part) => part(next, stretch)).join('')
  }

  function atom(): Part {
    const opening = take(GROUP)?.[0]
    if (opening === undefined) {
      const text = take(ATOM)?.[0] ?? ''
      if (/^\\[1-9]$/.test(text)) return () => captures[Number(text[1]) - 1] ?? ''
      const characters = charactersOf(text)
      return (next) => characters[next(characters.length || 1)] ?? ''
    }
    const index = opening === '(' || opening.endsWith('>') ? captures.push('') - 1 : undefined
    const inner = alternatives()
    position++
    if (/[=!]$/.test(opening)) return () => ''
    return index === undefined ? inner : (next, stretch) => (captures[index] = inner(next, stretch))
  }

  function repeated(part: Part): Part {
    const match = take(QUANTIFIER)
    if (!match) return part
    const [, sign, from, comma, to] = match
    const least = sign ? Number(sign === '+') : Number(from)
    const most = sign === '?' ? 1 : sign || comma ? Number(to || Infinity) : least
    return (next, stretch) => {
      const count = Math.min(Math.max(stretch, least), most, MAX_LENGTH)
      let text = ''
      for (let done = 0; done < count && text.length < MAX_LENGTH; done++) text += part(next, stretch)
      return text
    }
  }

  return alternatives()
}

/** Some characters that one atom matches. None for an anchor. */
function charactersOf(atom: string): string[] {
  if (/^([$^]|\\[bB]|\\k.*)$/.test(atom)) return []
  if (!/^[.[\\]/.test(atom)) return [atom]
  const named = [...atom.matchAll(/\\(?:u\{([\da-f]+)\}|u([\da-f]{4})|x([\da-f]{2}))/gi)].map(
    ([, ...digits]) => String.fromCodePoint(Math.min(Number.parseInt(digits.join(''), 16), 0x10ffff)),
  )
  const test = new RegExp(`^${atom}$`, 'u')
  return [...new Set([...ALPHABET, ...named, ...atom])].filter((character) => test.test(character))
}
