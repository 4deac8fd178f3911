import { lstatSync, realpathSync } from 'node:fs'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { z } from 'zod'
import type { Grant } from '../../../config/settings.ts'
import type { Child } from '../child.ts'
import { foldersFrom } from '../launch.ts'

export const toolCall = z.object({
  toolCallId: z.string(),
  title: z.string().nullish(),
  kind: z.string().nullish(),
  status: z.string().nullish(),
  locations: z.array(z.object({ path: z.string() })).nullish(),
  content: z.array(z.object({ path: z.string().optional() })).nullish(),
})
export type ToolCall = z.infer<typeof toolCall>

/** A command runs outside any sandbox of ours, so it can write. So can a tool of an unknown kind. */
const ANYTHING: Grant[] = ['write', 'shell']
const NEEDS = new Map<unknown, Grant[]>([
  ['read', []],
  ['search', []],
  ['think', []],
  ['edit', ['write']],
  ['delete', ['write']],
  ['move', ['write']],
  ['fetch', ['network']],
])
const PROTECTED = ['.git', '.claude', '.fanfold']

/** Why the agent may not make this call, or `undefined` if it may. */
export function objectionTo(child: Child, { kind, locations, content }: ToolCall): string | undefined {
  if (kind === 'switch_mode') return 'to change its own mode'
  const needs = NEEDS.get(kind) ?? ANYTHING
  if (!needs.every((grant) => child.may(grant))) return `a tool that needs --allow ${needs.join(',')}`
  for (const { path } of [...(locations ?? []), ...(content ?? [])]) {
    const parts = path === undefined ? [] : partsInside(child.request.cwd, path)
    if (!parts) return 'a file outside the workspace'
    if (needs.includes('write') && parts.some((part) => PROTECTED.includes(part.toLowerCase())))
      return `to write in ${PROTECTED.join(', ')}`
  }
  return undefined
}

/** The path's parts below `root` once links are followed, or `undefined` if it leads elsewhere. It need not exist. */
function partsInside(root: string, path: string): string[] | undefined {
  // After a link, `..` does not lead where it seems to.
  if (path.split(/[/\\]/).includes('..')) return undefined
  try {
    const whole = resolve(root, path)
    const existing =
      foldersFrom(whole).find((folder) => lstatSync(folder, { throwIfNoEntry: false })) ?? whole
    const below = relative(realpathSync(root), resolve(realpathSync(existing), relative(existing, whole)))
    const parts = below.split(sep)
    return parts[0] === '..' || isAbsolute(below) ? undefined : parts
  } catch {
    return undefined
  }
}
