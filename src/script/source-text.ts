import { getLineInfo } from 'acorn'
import { FanfoldError, type ErrorCode } from '../errors.ts'

/** A script as its author sees it. */
export interface SourceText {
  file: string
  text: string
}

/** Both count from 1. */
export interface Position {
  line: number
  column: number
}

const CONTEXT = 60

export function positionAt(code: string, offset: number): Position {
  const { line, column } = getLineInfo(code, Math.min(offset, code.length))
  return { line, column: column + 1 }
}

/** "file:line:column: message", then the line with a caret, then the advice. */
function located(
  { file, text }: SourceText,
  { line, column }: Position,
  message: string,
  advice?: string,
): string {
  const whole = (text.split(/[\n\u2028\u2029]/, line)[line - 1] ?? '').replaceAll('\t', ' ')
  const from = Math.max(column - 1 - CONTEXT, 0)
  const to = column + CONTEXT
  const before = (from > 0 ? '…' : '') + whole.slice(from, column - 1)
  const after = whole.slice(column - 1, to) + (whole.length > to ? '…' : '')
  return [
    `${file}:${line}:${column}: ${message}`,
    `  ${line} | ${before}${after}`.toWellFormed(),
    `  ${' '.repeat(String(line).length)} | ${' '.repeat(before.length)}^`,
    ...(advice ? [advice] : []),
  ].join('\n')
}

/** A fault at a known place in a script. */
export class SourceError extends FanfoldError {
  readonly position: Position
  /** The message without the place and the excerpt. */
  readonly summary: string

  constructor(code: ErrorCode, source: SourceText, position: Position, message: string, advice?: string) {
    super(code, located(source, position, message, advice))
    this.position = position
    this.summary = advice ? `${message} ${advice}` : message
  }
}
