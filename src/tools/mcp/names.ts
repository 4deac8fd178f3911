import { hash } from 'node:crypto'
import type { ToolFilter } from '../../subagents/scope.ts'

/** The longest name that every vendor accepts. */
const MAX_NAME = 64
const HASH_LENGTH = 8

/** The server in `mcp__SERVER` or `mcp__SERVER__TOOL`. */
export function serverOf(name: string): string | undefined {
  return /^mcp__(.+?)(?:__|$)/.exec(name)?.[1]
}

export function namesWholeServer(name: string, server: string): boolean {
  return name === `mcp__${server}` || name === `mcp__${server}__*`
}

/** What the model calls `tool`, one of `all`. A hash keeps names apart that cutting or cleaning would make alike. */
export function toolName(server: string, tool: string, all: readonly string[]): string {
  const clean = (name: string): string => name.replace(/[^\w-]/g, '_')
  const cleaned = clean(tool)
  const name = `mcp__${server}__${cleaned}`
  const clashes = cleaned !== tool && all.some((other) => other !== tool && clean(other) === cleaned)
  if (name.length <= MAX_NAME && !clashes) return name
  return `${name.slice(0, MAX_NAME - HASH_LENGTH - 1)}_${hash('sha256', tool).slice(0, HASH_LENGTH)}`
}

/** Whether the filter passes this tool of the server or, without one, could pass any. */
export function passes({ allow, deny = [] }: ToolFilter = {}, server: string, tool?: string): boolean {
  const covers = (name: string): boolean => name === tool || namesWholeServer(name, server)
  const allowed = allow?.some((name) => (tool === undefined ? serverOf(name) === server : covers(name)))
  return (allowed ?? true) && !deny.some(covers)
}
