export { createRuntime, type Runtime, type RuntimeOptions } from './runtime.ts'
export { FanfoldError, type ErrorCode, type Fault } from './errors.ts'

export type { Usage } from './budget/usage.ts'
export type { Config } from './config/schema.ts'
export type { Budget, Grant } from './config/settings.ts'
export type { Failure, Outcome, RunEvent } from './events/events.ts'
export type { AgentView, RunView } from './events/view.ts'
export type {
  Job,
  JobCaller,
  JobOutcome,
  JobOwner,
  JobRegistry,
  JobSpec,
  JobStatus,
  JobWork,
} from './jobs/registry.ts'
export type { Json } from './json.ts'
export type { Limits } from './limits.ts'
export type { Meta } from './script/meta.ts'
export type {
  Capabilities,
  Progress,
  ProviderRequest,
  StopReason,
  SubagentProvider,
  SubagentResult,
  SubagentRun,
} from './contract/provider.ts'
export type { AgentOptions, ToolFilter } from './contract/scope.ts'
export type { SubagentEvent, SubagentRequest, Subagents } from './subagents/service.ts'
export type { ResumeOptions, StartOptions, WorkflowRun, Workflows } from './workflow/service.ts'
