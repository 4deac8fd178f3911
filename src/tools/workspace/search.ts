import { z } from 'zod'
import type { Tool } from '../../agent/tool.ts'
import { plural } from '../../text.ts'
import type { Workspace } from '../../workspace/paths.ts'
import { ripgrep } from '../../workspace/ripgrep.ts'
import { defineTool } from '../define.ts'
import { takeWhileItFits } from './output.ts'
import { selectFiles, selection, withTimeLimit } from './select.ts'

const MAX_MATCHES = 200
const MAX_COMMAND_LINE = process.platform === 'win32' ? 20_000 : 100_000

// One thread keeps the matches in the order of the files.
const FLAGS = [
  '--threads=1',
  '--no-mmap',
  '--crlf',
  '--null',
  '--with-filename',
  '--line-number',
  '--max-columns=400',
  '--max-columns-preview',
]

const input = z.object({
  pattern: z
    .string()
    .min(1)
    .max(4000)
    .describe('A regular expression, as for ripgrep. It matches within one line.'),
  ...selection,
  ignoreCase: z.boolean().optional(),
  offset: z.int().min(0).optional().describe('The first match to show, counted from 1.'),
})

export function searchTool(workspace: Workspace): Tool {
  return defineTool({
    name: 'search',
    description:
      'Search the text of files. Gives path:line:text for each match. Ignored, secret and binary files are left out.',
    input,
    effect: 'read',
    describe: ({ pattern, path }) => (path ? `${pattern} in ${path}` : pattern),
    run: ({ pattern, ignoreCase, offset, ...which }, call) =>
      withTimeLimit(call.signal, async (signal) => {
        const { files } = await selectFiles(workspace, which, signal)
        if (files.length === 0) return '[No files to search. Check path and glob.]'
        // ripgrep takes a NUL only as an escape.
        const query = [
          `--regexp=${pattern.replaceAll('\0', '\\x00')}`,
          ...(ignoreCase ? ['--ignore-case'] : []),
        ]
        return page(matchesIn(workspace.root, files, query, signal), offset || 1)
      }),
  })
}

/** ripgrep is handed the files by name, so it never opens one that the agent may not see. */
async function* matchesIn(root: string, files: string[], query: string[], signal: AbortSignal) {
  for (const batch of batches(files)) {
    for await (const lines of ripgrep(root, [...FLAGS, ...query, '--', ...batch], '\n', signal)) {
      for (const line of lines) {
        // Other lines are notices about binary files.
        const match = /^\.\/([^\0]+)\0(\d+:.*?)\r?$/s.exec(line)
        if (match) yield `${match[1]}:${match[2]}`
      }
    }
  }
}

function* batches(files: string[]): Generator<string[]> {
  let batch: string[] = []
  let size = 0
  for (const file of files) {
    // Without the prefix, a file named "-" would mean standard input.
    batch.push(`./${file}`)
    if ((size += file.length + 3) < MAX_COMMAND_LINE) continue
    yield batch
    batch = []
    size = 0
  }
  if (batch.length > 0) yield batch
}

async function page(matches: AsyncIterable<string>, first: number): Promise<string> {
  const found: string[] = []
  let count = 0
  for await (const match of matches) {
    if (++count >= first && found.push(match) > MAX_MATCHES) break
  }
  if (count === 0) return '[No matches.]'
  if (found.length === 0) return `[The search has only ${plural(count, 'match', 'matches')}.]`
  const shown = takeWhileItFits(found.slice(0, MAX_MATCHES))
  if (shown.length < found.length) {
    shown.push(`[There are more matches. Narrow the search, or go on with offset ${first + shown.length}.]`)
  }
  return shown.join('\n')
}
