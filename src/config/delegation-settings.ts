import type { Config } from './schema.ts'

export type DelegationSettings = Required<NonNullable<Config['delegation']>>

const DEFAULTS: DelegationSettings = {
  tools: {},
  inChildren: true,
  maxResultChars: 50_000,
  reportDelivery: 'next-step',
  completionDelivery: 'wakeup',
  maxConsecutiveWakes: 3,
  maxConcurrentJobsPerOwner: 10,
  waitTimeoutMs: 30_000,
  maxWaitTimeoutMs: 600_000,
  teardownTimeoutMs: 30_000,
}

/** The config's `delegation` section, with its defaults. It stands apart from the schema, which loads zod. */
export function delegationSettings({ delegation = {} }: Config): DelegationSettings {
  const given = Object.entries(delegation).filter(([, value]) => value !== undefined)
  return { ...DEFAULTS, ...Object.fromEntries(given) }
}
