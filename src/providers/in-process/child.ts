import { setMaxListeners } from 'node:events'
import { type AgentServices, type AgentSpec, openAgent } from '../../agent/agent.ts'
import type { Equip } from '../../agent/tool.ts'
import { namingFiles } from '../../common/media.ts'
import { delegationSettings } from '../../config/delegation-settings.ts'
import type { ProviderRequest, SubagentRun } from '../../contract/provider.ts'
import { noticesOfBackgroundWork, withNotices } from './left-behind.ts'
import { failingAlone, withOwnBudget } from './own-budget.ts'

export async function startChild(
  provider: 'spawn' | 'fork',
  request: ProviderRequest,
  services: AgentServices & { equip: Equip },
): Promise<SubagentRun> {
  const { parent, label, persona, outputSchema, limits, mcpServers, signal } = request
  const seed = seedOf(provider, request, services)
  const { sessions } = services.store
  const earlier = seed?.mode === 'continue' ? sessions.transcript(seed.from) : []
  const scope = withOwnBudget(request, earlier)
  // Checked first, so that no tool server is started for a child that has no model.
  await services.models.open(scope)
  const { maxResultChars } = delegationSettings(services.config)
  const notices =
    seed?.mode === 'continue' ? noticesOfBackgroundWork(services.store, seed.from, maxResultChars) : []
  const equipment = await services.equip(scope, { mcpServers, signal })
  const spec: AgentSpec = {
    scope,
    session: { kind: 'one-shot', parentId: parent.id, descriptor: { provider, ...(label && { label }) } },
    seed,
    persona,
    outputSchema,
    limits,
    equipment: withNotices(equipment, notices),
    report: (progress) =>
      request.report(
        progress.type === 'active' && equipment.isChanging?.() ? { ...progress, isChanging: true } : progress,
      ),
  }
  const agent = await openAgent(spec, services).catch(async (error: unknown) => {
    await equipment.dispose()
    throw error
  })

  const stop = new AbortController()
  // Each of a step's tool calls may listen.
  setMaxListeners(0, stop.signal)
  const abort = (): void => stop.abort()
  if (signal.aborted) abort()
  signal.addEventListener('abort', abort)
  const { prompt, files } = request
  const task = files ? { text: namingFiles(prompt, files), files } : prompt
  const result = agent
    .untilIdle(seed?.mode === 'continue' ? undefined : task, { signal: stop.signal })
    .then(async (ended) => {
      const own = failingAlone(ended, request, scope)
      if (!ended.fatal || !equipment.isChanging?.()) return own
      if (own.fatal) request.report({ type: 'ending', fatal: own.fatal })
      await equipment.untilChangesEnd?.(stop.signal)
      return own
    })
    .finally(() => signal.removeEventListener('abort', abort))
  const settled = result.catch(() => {})
  let disposal: Promise<void> | undefined
  return {
    id: scope.id,
    result,
    dispose() {
      abort()
      return (disposal ??= settled.then(() => equipment.dispose()))
    },
  }
}

function seedOf(
  provider: 'spawn' | 'fork',
  { continueFrom, parent }: ProviderRequest,
  { store }: AgentServices,
): AgentSpec['seed'] {
  // A child that was cut off before its prompt was stored has nothing to go on from.
  if (continueFrom !== undefined && store.sessions.transcript(continueFrom).some(({ seeded }) => !seeded)) {
    return { from: continueFrom, mode: 'continue' }
  }
  return provider === 'fork' ? { from: parent.id, mode: 'fork' } : undefined
}
