import { z } from 'zod'
import { agentTypesConfig } from './agent-types.ts'
import { delegationConfig } from './delegation.ts'
import { mcpServersConfig } from './mcp-servers.ts'
import { modelsConfig } from './models.ts'
import { providersConfig } from './providers.ts'
import { GRANTS } from './settings.ts'
import { temporalConfig } from './temporal.ts'

const count = z.int().positive()

/** The config file. Import only its type outside config/, so that zod loads only when there is a file. */
export const configSchema = z
  .strictObject({
    $schema: z.string(),
    provider: z.string().min(1),
    model: z.string().min(1),
    baseUrl: z.url(),
    allow: z.array(z.enum(GRANTS)),
    budget: z
      .strictObject({ tokens: count, usd: z.union([z.number().positive(), z.literal('none')]) })
      .partial(),
    timeoutMs: count,
    limits: z
      .strictObject({
        maxConcurrentAgents: z.int().nonnegative(),
        maxTotalAgents: count,
        maxItemsPerCall: count,
        syncTimeoutMs: count,
        disposeGraceMs: z.int().nonnegative(),
        maxDepth: z.int().nonnegative(),
        memoryMb: count,
      })
      .partial(),
    ...modelsConfig,
    ...providersConfig,
    ...temporalConfig,
    ...agentTypesConfig,
    ...delegationConfig,
    ...mcpServersConfig,
  })
  .partial()

export type Config = z.infer<typeof configSchema>
