import { createRequire } from 'node:module'
import { transform } from 'sucrase'
import type * as Parser from 'sucrase/dist/types/parser/index.js'
import { FanfoldError } from '../errors.ts'
import { withinTime } from '../schema/time-limit.ts'

// Only the parser tells where types are: `transform` closes the gaps, and its source map loses columns after a template.
const { parse } = createRequire(import.meta.url)('sucrase/dist/parser') as typeof Parser
const { TokenType } = createRequire(import.meta.url)('sucrase/dist/parser/tokenizer/types') as {
  TokenType: Record<string, number>
}
const MODIFIERS = ['_public', '_protected', '_private', '_readonly', '_override', '_abstract'].map(
  (name) => TokenType[name],
)

/** The parser backtracks, which takes exponential time on some nests of arrow functions and generics. */
const timeFor = (text: string): number => 1000 + text.length / 250

/**
 * JavaScript with every token on its original line and column. Sucrase's own pass then deals with what spaces cannot
 * replace, such as enums, and keeps the lines. A syntax error has `pos`, its offset.
 */
export function stripTypes(text: string, file: string): string {
  const result = withinTime(timeFor(text), () =>
    transform(blankTypes(text), {
      transforms: ['typescript'],
      disableESTransforms: true,
      keepUnusedImports: true,
    }),
  )
  if (result) return result.code
  throw new FanfoldError(
    'SCRIPT_PARSE',
    `${file} takes too long to parse. Nest its functions and types less deeply.`,
  )
}

function blankTypes(text: string): string {
  const { tokens } = parse(text, false, true, false)
  const characters = text.split('')
  const wordAt = (index: number): string => text.slice(tokens[index]?.start ?? 0, tokens[index]?.end ?? 0)
  const isModifier = (index: number): boolean => MODIFIERS.includes(tokens[index]?.type ?? -1)
  const isErased = (index: number): boolean => {
    const token = tokens[index]
    if (!token) return false
    if (token.isType || token.type === TokenType.nonNullAssertion) return true
    if (token.type === TokenType._export)
      return !!tokens[index + (wordAt(index + 1) === 'default' ? 2 : 1)]?.isType
    if (token.type === TokenType._default) return isErased(index - 1) && wordAt(index - 1) === 'export'
    // A modifier on a constructor's parameter declares a field.
    return (
      isModifier(index) && (isModifier(index - 1) ? isErased(index - 1) : !/^[(,]$/.test(wordAt(index - 1)))
    )
  }

  for (let first = 0; first < tokens.length; first++) {
    if (!isErased(first)) continue
    let last = first
    while (isErased(last + 1)) last++
    // In `import { type A, type B }` the commas must go too, which the second pass sees to.
    if (wordAt(first) === 'type' && /^[,}]$/.test(wordAt(last + 1))) {
      first = last
      continue
    }
    const [start, end] = [tokens[first]?.start ?? 0, tokens[last]?.end ?? 0]
    if (/^(export\s+)?(namespace|module)\s/.test(text.slice(start, end))) {
      const message =
        'A namespace would be removed with its code. Use an object, or "declare namespace" for types'
      throw Object.assign(new SyntaxError(message), { pos: start })
    }
    for (let at = start; at < end; at++) if (/./.test(text.charAt(at))) characters[at] = ' '

    // No line may break before => or after async, so the parenthesis moves across the type.
    const spansLines = text.slice(start, end).includes('\n')
    if (spansLines && wordAt(first - 1) === ')' && wordAt(last + 1) === '=>') {
      characters[tokens[first - 1]?.start ?? 0] = ' '
      characters[end - 1] = ')'
    } else if (spansLines && wordAt(first) === '<' && wordAt(last + 1) === '(') {
      characters[tokens[last + 1]?.start ?? 0] = ' '
      characters[start] = '('
    }
    // Without a semicolon, the statements around a removed declaration could join.
    if (wordAt(last) === ';' || (last > first && /^(export|type|interface|declare)$/.test(wordAt(first))))
      characters[end - 1] = ';'
    first = last
  }
  return characters.join('')
}
