import { z } from 'zod'

const word = z.string().min(1)
const delay = z
  .int()
  .min(1)
  .max(24 * 60 * 60 * 1000)

const provider = z
  .strictObject({
    /** May be left out when the entry's name is a type. */
    type: z.enum(['codex', 'claude-code', 'acp', 'dsh-sdk']),
    command: word,
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    /** Variables to hand on although they look like credentials. */
    passEnv: z.array(word),
    model: word,
    /** Lets the agent load the hooks, settings and MCP servers that it finds in the workspace. */
    workspaceSettings: z.boolean(),
    /** The operator's word that this command cannot change anything. */
    readOnly: z.boolean(),
    /** The ACP session mode. */
    mode: word,
    /** The model provider inside a DeepSeek Harness runtime. */
    modelProvider: word,
    maxTokens: z.int().positive(),
    startTimeoutMs: delay,
    idleTimeoutMs: delay,
    disposeEofGraceMs: delay,
    disposeGraceMs: delay,
  })
  .partial()

export type ProviderEntry = z.infer<typeof provider>
export type ProviderType = NonNullable<ProviderEntry['type']>

const TYPES: readonly string[] = provider.shape.type.unwrap().options
const TAKEN = ['spawn', 'fork', 'temporal']
const ONLY_FOR: [keyof ProviderEntry, ProviderType[]][] = [
  ['readOnly', ['acp', 'dsh-sdk']],
  ['mode', ['acp']],
  ['modelProvider', ['dsh-sdk']],
  ['maxTokens', ['claude-code', 'dsh-sdk']],
]

function* problemsOf(name: string, entry: ProviderEntry): Generator<[key: string[], message: string]> {
  const type = entry.type ?? name
  if (TAKEN.includes(name)) yield [[], 'This name belongs to a built-in provider. Choose another']
  else if (!TYPES.includes(type)) yield [['type'], `Give one of ${TYPES.join(', ')}`]
  else if (TYPES.includes(name) && type !== name) yield [['type'], `The type of "${name}" is always ${name}`]
  for (const [key, types] of ONLY_FOR) {
    if (entry[key] !== undefined && !types.some((allowed) => allowed === type))
      yield [[key], `Only ${types.join(' and ')} can take this`]
  }
}

export const providersConfig = {
  /** External agents, by the name that `--provider` and agent types use. */
  providers: z.record(word, provider).superRefine((entries, context) => {
    for (const [name, entry] of Object.entries(entries)) {
      for (const [key, message] of problemsOf(name, entry))
        context.addIssue({ code: 'custom', path: [name, ...key], message })
    }
  }),
}
