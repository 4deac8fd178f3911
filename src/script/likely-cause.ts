/** What the parser saw when it gave up. */
interface Failure {
  message: string
  /** The text on each side of the fault. */
  before: string
  after: string
  typescript: boolean
  /** The innermost bracket that is still open. */
  open?: { bracket: string; line: number }
}

export const FENCE = 'Remove the Markdown fences (```) and any prose: a script is bare code.'
const BACKTICK = 'A backtick inside a template string ends it. Write it as \\`, and a literal ${ as \\${.'

export function likelyCause({ message, before, after, typescript, open }: Failure): string | undefined {
  const near = before.slice(-200)
  const line = near.slice(near.lastIndexOf('\n') + 1)
  const rest = after.slice(0, 200)

  if (/^\s*```\w*\s*$/.test(line + rest.split('\n')[0]))
    return line.startsWith('```') && /^\w/.test(rest) ? `${BACKTICK} Otherwise: ${FENCE}` : FENCE
  if (/\bawait\s*$/.test(near) || /^await\b/.test(rest) || message.includes("'await'")) {
    return 'await works only at the top level and in async functions. Write async before the enclosing function or callback.'
  }
  if (!typescript && looksTyped(line, rest)) {
    return 'This looks like TypeScript. Remove the types, or save the script in a file that ends in .ts.'
  }
  if (message.startsWith('Unterminated template')) return `A template string is never closed. ${BACKTICK}`
  if (message.startsWith('Unterminated string')) {
    return 'A string in quotes cannot span lines, or hold its own quote unescaped. Use backticks for such text.'
  }
  if (message.includes('already been declared'))
    return 'Rename one of the two, or assign without declaring again.'
  if (/^[‘’“”]/.test(rest)) return 'This is a typographic quote. Use \' or ".'
  if (/^\\?[nt"]/.test(rest) && (rest.startsWith('\\') || near.endsWith('\\'))) {
    return 'The script seems to be escaped twice. Use real line breaks and quotes, not \\n and \\".'
  }
  if (/^\s*(#|def |elif |from \S+ import )/.test(line + rest))
    return 'Scripts are JavaScript. Comments start with //.'
  if (!after.trim() && open) return `The ${open.bracket} on line ${open.line} is never closed.`
  if (/`[^`\s]*$|`\w[^`]*$/.test(line) && /^[^\n]*`/.test(rest)) return BACKTICK
  if (line.endsWith('`') || /^`[^`]*`--/.test(rest)) return BACKTICK
  if (/\w['"]$/.test(line) && /^\w/.test(rest)) {
    return 'A quote inside a string ends it. Put a backslash before it, or use backticks around the text.'
  }
  if (/^[)\]}]/.test(rest)) {
    if (!open) return `This ${rest[0]} closes nothing.`
    if (!['()', '[]', '{}'].includes(`${open.bracket.at(-1)}${rest[0]}`))
      return `The ${open.bracket} on line ${open.line} is still open.`
  }
  if (rest.startsWith(':') && /=>\s*\{[^{}]*$/.test(near))
    return 'To return an object from an arrow function, put it in parentheses: () => ({ … }).'
  if (open && /[\w'"`)\]}]\s+$/.test(near) && /^[\w'"`{]/.test(rest)) {
    return `A comma may be missing before this, or the ${open.bracket} on line ${open.line} is still open.`
  }
  return undefined
}

function looksTyped(line: string, rest: string): boolean {
  return (
    /^\s*(export\s+)?(interface\s+\w+|type\s+\w+\s*[=<]|enum\s+\w+|declare\s+\w+|import\s+type\b)/.test(
      line + rest,
    ) ||
    /^(as|satisfies)\s+\S|^![.[),;\n]|^<\w+[>,\s]/.test(rest) ||
    (rest.startsWith(':') && /\b(const|let|var)\s+[\w$]+\s*$/.test(line)) ||
    (/[\w)\]}?]\s*$/.test(line) &&
      /^\??:\s*((string|number|boolean|any|unknown|void|object)\b|[A-Z]\w*\s*[<[,)={|])/.test(rest)) ||
    /\w<[\w\s,|[\]]*\[$|\w<[\w\s,|[\]]+>\($/.test(line)
  )
}
