import { z } from 'zod'

const word = z.string().min(1)
const delay = z
  .int()
  .min(1)
  .max(2 ** 31 - 1)

const server = z
  .strictObject({
    /** Says nothing that `command` or `url` does not. It lets an entry be pasted from another tool's config. */
    type: z.enum(['stdio', 'http']),
    command: word,
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    url: word,
    headers: z.record(z.string(), z.string()),
    /** The operator's word that the server, or these tools of it, cannot change anything. */
    readOnly: z.union([z.boolean(), z.array(word)]),
    startTimeoutMs: delay,
    timeoutMs: delay,
  })
  .partial()
  .refine(
    ({ command, args, env, url, headers }) => (url ? !(command || args || env) : command && !headers),
    'Give either "command", with "args" and "env", or "url", with "headers"',
  )

export type McpServerEntry = z.infer<typeof server>

/** With no `__` in it, a tool's name tells its server. */
const serverName = z.string().regex(/^(?=.{1,32}$)[a-zA-Z\d]+([-_][a-zA-Z\d]+)*$/)
const nameError = ({ code }: { code: string }): string | undefined =>
  code === 'invalid_key'
    ? 'Use at most 32 letters and digits, with a single - or _ between words.'
    : undefined

export const mcpServersConfig = { mcpServers: z.record(serverName, server, { error: nameError }) }
