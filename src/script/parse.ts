import { parse, tokTypes, type AnyNode, type Program, type Token } from 'acorn'
import { FanfoldError, messageOf } from '../errors.ts'
import { FENCE, likelyCause } from './likely-cause.ts'
import { positionAt, SourceError, type SourceText } from './source-text.ts'

export interface Parsed {
  /** JavaScript, with the source's lines and columns. Offsets in the tree refer to it. */
  code: string
  tree: Program
  /** The value in `export const meta = …`. */
  metaNode?: AnyNode
  /** The top-level statements that only a module may have, and that a script may have too. */
  modular: AnyNode[]
}

export const RESULT = 'export default'

/** Brackets inside brackets. */
const MAX_NESTING = 200
const OPENING = new Set([tokTypes.parenL, tokTypes.bracketL, tokTypes.braceL, tokTypes.dollarBraceL])
const CLOSING = new Set([tokTypes.parenR, tokTypes.bracketR, tokTypes.braceR])

const NO_IMPORTS =
  'A script has no modules, files or network. Its hooks (agent, parallel, pipeline, phase, log) are globals; ask an agent for the rest.'
const NO_EXPORTS =
  'Write the steps at the top level, with await, and end with return. Only "export const meta = {…}" is allowed.'
const OR_DEFAULT = ' In place of return, the last statement may be "export default VALUE".'

/** Parses the script on its own, not inside a wrapper, so that it cannot close the function that it will be the body of. */
export async function parseScript(source: SourceText): Promise<Parsed> {
  const typescript = /\.m?ts$/i.test(source.file)
  let code = source.text.replace(/^#!/, '//')
  const open: Token[] = []
  let moduleWords = 0
  const refusal = (offset: number, message: string, advice?: string): SourceError =>
    new SourceError('SCRIPT_PARSE', source, positionAt(code, offset), message, advice)

  // Fenced code can be valid JavaScript: a chain of tagged templates.
  if (code.trimStart().startsWith('```'))
    throw refusal(code.indexOf('`'), 'The script starts with a code fence.', FENCE)

  let tree: Program
  try {
    if (typescript) code = (await import('./strip-types.ts')).stripTypes(code, source.file)
    tree = parse(code, {
      ecmaVersion: 'latest',
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
      allowImportExportEverywhere: true,
      allowHashBang: false,
      ranges: true,
      onToken(token) {
        if (token.type === tokTypes._import || token.type === tokTypes._export) moduleWords++
        else if (CLOSING.has(token.type)) open.pop()
        else if (OPENING.has(token.type) && open.push(token) > MAX_NESTING) {
          throw refusal(
            token.start,
            `Brackets are nested more than ${MAX_NESTING} deep.`,
            'Move inner parts into variables.',
          )
        }
      },
    })
  } catch (error) {
    if (error instanceof FanfoldError) throw error
    if (error instanceof RangeError)
      throw refusal(0, 'The script is nested too deeply.', 'Move inner parts into variables.')
    const { pos = 0 } = error as { pos?: number }
    const message = messageOf(error).replace(/ \(\d+:\d+\)$/, '')
    const last = open.at(-1)
    const cause = likelyCause({
      message,
      before: code.slice(0, pos),
      after: code.slice(pos),
      typescript,
      open: last && { bracket: last.type.label, line: positionAt(code, last.start).line },
    })
    const atEnd = !code.slice(pos).trim() && message === 'Unexpected token'
    throw refusal(
      atEnd ? code.trimEnd().length : pos,
      atEnd ? 'Unexpected end of the script.' : `${message.replace(/\.$/, '')}.`,
      cause,
    )
  }

  const metaStatement = tree.body.find(metaOf)
  const last = tree.body.findLast((node) => node.type !== 'EmptyStatement')
  const modular = tree.body.filter(
    (node) =>
      node === metaStatement ||
      (typescript && (isEmptied(node, code) || (node === last && isResult(node, code)))),
  )
  const offender = moduleWords > modular.length ? firstModuleSyntax(tree, modular) : undefined
  if (offender?.type.startsWith('Export')) {
    const what = offender.type === 'ExportDefaultDeclaration' ? 'use "export default" here' : 'export this'
    throw refusal(offender.start, `A script cannot ${what}.`, NO_EXPORTS + (typescript ? OR_DEFAULT : ''))
  }
  if (offender)
    throw refusal(
      offender.start,
      'A script cannot import.',
      NO_IMPORTS + (typescript ? ' For types, write "import type".' : ''),
    )
  return { code, tree, modular, metaNode: metaStatement && metaOf(metaStatement) }
}

function metaOf(node: AnyNode): AnyNode | undefined {
  if (node.type !== 'ExportNamedDeclaration' || node.declaration?.type !== 'VariableDeclaration')
    return undefined
  const [first, second] = node.declaration.declarations
  return first?.id.type === 'Identifier' && first.id.name === 'meta' && !second
    ? (first.init ?? undefined)
    : undefined
}

/** TypeScript refuses `return` at the top level, so `export default VALUE` stands for it. */
function isResult(node: AnyNode, code: string): boolean {
  return (
    node.type === 'ExportDefaultDeclaration' &&
    code.startsWith(RESULT, node.start) &&
    !/Function|Class/.test(node.declaration.type)
  )
}

/** `export {}`, and what is left of an import or export whose names were all types. */
function isEmptied(node: AnyNode, code: string): boolean {
  if (node.type === 'ExportNamedDeclaration') return !node.declaration && node.specifiers.length === 0
  return (
    node.type === 'ImportDeclaration' &&
    node.specifiers.length === 0 &&
    code.slice(node.start, node.source.start).includes('{')
  )
}

/** The code that runs in an import or an export. */
export function innerOf(node: AnyNode): AnyNode | undefined {
  return ('declaration' in node && node.declaration) || undefined
}

/** Walks without recursion: a long chain of operators is a deep tree. */
function firstModuleSyntax(tree: Program, allowed: AnyNode[]): AnyNode | undefined {
  const skipped = new Set(allowed)
  const pending: unknown[] = tree.body.flatMap((node) => (skipped.has(node) ? (innerOf(node) ?? []) : node))
  let first: AnyNode | undefined
  for (const value of pending) {
    if (typeof value !== 'object' || value === null) continue
    const node = value as AnyNode
    const isForbidden =
      /^(Import|Export)/.test(node.type) || (node.type === 'MetaProperty' && node.meta.name === 'import')
    if (!isForbidden) for (const inner of Object.values(value)) pending.push(inner)
    else if (!first || node.start < first.start) first = node
  }
  return first
}
