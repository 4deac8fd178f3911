import { Ledger } from '../budget/ledger.ts'
import type { Env, Settings } from '../config/settings.ts'
import type { Scope } from './scope.ts'

/** The top of a tree of children. When Fanfold itself was started by an external child, FANFOLD_DEPTH carries that child's depth. */
export function rootScope(id: string, settings: Settings, env: Env): Scope {
  return {
    id,
    depth: Math.max(0, Math.trunc(Number(env.FANFOLD_DEPTH)) || 0),
    maxDepth: settings.limits.maxDepth,
    cwd: settings.cwd,
    grants: settings.allow,
    agentOptions: {},
    settings,
    ledger: Ledger.open({ budget: settings.budget, maxAgents: settings.limits.maxTotalAgents }),
  }
}
