import { placeholderFor } from '../schema/schema.ts'
import type { SubagentProvider } from '../subagents/provider.ts'

/** Stands in for every provider in a dry run, after the real one has admitted the call. */
export const placeholderProvider: SubagentProvider = {
  name: 'dry-run',
  capabilities: { outputSchema: true, depthLimit: true, toolFilter: true, persona: true },
  inheritsParentContext: false,
  metersRequests: true,
  reportsWrites: true,
  async start({ scope, label = 'agent', outputSchema }) {
    const structured = outputSchema && placeholderFor(outputSchema, label)
    const result = { stopReason: 'completed', text: `[placeholder answer: ${label}]`, structured } as const
    return { id: scope.id, result: Promise.resolve(result), dispose: async () => {} }
  },
}
