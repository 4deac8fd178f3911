import { transform } from 'sucrase'
import { FanfoldError } from '../errors.ts'
import { withinTime } from '../schema/time-limit.ts'

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'
/** The parser backtracks, which takes exponential time on some nests of arrow functions and generics. */
const MAX_MS = 5000

/** JavaScript with every token on its original line and column. A syntax error has `pos`, its offset. */
export function stripTypes(text: string, file: string): string {
  const result = withinTime(MAX_MS, () =>
    transform(text, {
      transforms: ['typescript'],
      disableESTransforms: true,
      keepUnusedImports: true,
      filePath: 'script',
      sourceMapOptions: { compiledFilename: 'script' },
    }),
  )
  if (!result)
    throw new FanfoldError(
      'SCRIPT_PARSE',
      `${file} takes too long to parse. Nest its functions and types less deeply.`,
    )

  // Sucrase keeps lines but closes the gaps that types leave. Its source map tells how wide they were.
  const mappings = result.sourceMap?.mappings.split(';') ?? []
  let original = 0
  const lines = result.code.split('\n').map((line, index) => {
    let padded = ''
    let column = 0
    for (const segment of mappings[index]?.split(',') ?? []) {
      const [advance = 0, , , originalAdvance = 0] = decode(segment)
      padded += line.slice(column, column + advance)
      column += advance
      original += originalAdvance
      if (segment) padded = padded.padEnd(original)
    }
    return padded + line.slice(column)
  })
  return lines.join('\n')
}

/** The numbers in one segment of a source map. */
function decode(segment: string): number[] {
  return (segment.match(/[g-z\d+/]*[A-Za-f]/g) ?? []).map((digits) => {
    const value = [...digits].reduceRight((sum, digit) => sum * 32 + (BASE64.indexOf(digit) % 32), 0)
    return value % 2 ? -(value >> 1) : value >> 1
  })
}
