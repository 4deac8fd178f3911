import { z } from 'zod'

const count = z.int().positive()
const delay = count.max(2 ** 31 - 1)

const binding = z
  .strictObject({
    /** Gives the children's persona, tools, model and grants, and their provider unless that is set here. */
    agentType: z.string().min(1),
    provider: z.string().min(1),
    /** Tells the model when to use the tool. Default: the agent type's. */
    description: z.string().min(1),
    enableRunInBackground: z.boolean(),
    backgroundMode: z.enum(['one-shot', 'continuable']),
    maxDepth: z.int().nonnegative(),
  })
  .partial()

export type BindingConfig = z.infer<typeof binding>

/** The names that every vendor accepts. */
const toolName = z.string().regex(/^[a-zA-Z][\w-]{0,63}$/)
const toolNameError = ({ code }: { code: string }): string | undefined =>
  code === 'invalid_key' ? 'Start with a letter, and use at most 64 letters, digits, _ and -.' : undefined

export const delegationConfig = {
  delegation: z
    .strictObject({
      /** Delegation tools by name, laid over `subagent` and `subagent_fork`. `false` removes one. */
      tools: z.record(toolName, z.union([binding, z.literal(false)]), { error: toolNameError }),
      /** `false` gives the delegation tools to the root agent only. */
      inChildren: z.boolean(),
      maxResultChars: count.min(100),
      reportDelivery: z.enum(['next-step', 'quiet']),
      completionDelivery: z.enum(['wakeup', 'quiet']),
      maxConsecutiveWakes: z.int().nonnegative(),
      maxConcurrentJobsPerOwner: count,
      waitTimeoutMs: delay,
      maxWaitTimeoutMs: delay,
      teardownTimeoutMs: delay,
    })
    .partial(),
}
