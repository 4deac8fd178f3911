import { setTimeout as sleep } from 'node:timers/promises'
import { addUsage, NO_USAGE } from '../../../budget/usage.ts'
import type { Config } from '../../../config/schema.ts'
import type { Env, Settings } from '../../../config/settings.ts'
import { messageOf } from '../../../errors.ts'
import type { Store } from '../../../store/store.ts'
import type { Progress } from '../../../contract/provider.ts'
import { canChangeThings, type Scope } from '../../../contract/scope.ts'
import type { Subagents } from '../../../subagents/service.ts'
import { clip } from '../../../common/text.ts'
import { configuredSecrets } from '../../../process/configured-secrets.ts'
import { credentialNames } from '../../../process/redact.ts'
import { jobSchema, pack, unpack, type Packed, type WorkerReport, type WorkerStatus } from '../messages.ts'
import { isPassing, type Server } from '../server.ts'
import { runJob, type Done } from './run-job.ts'
import type { ActivityContext } from './sdk.ts'

export interface WorkerHost {
  name: string
  runtime: {
    store: Store
    env: Env
    config: Config
    settings: Settings
    subagents: Subagents
    rootScope(id: string): Scope
  }
  server: Server
  heartbeatMs: number
  /** Aborts when the worker is told to stop its children. */
  stopping: AbortSignal
  log(line: string): void
}

const RECENT_REPORTS = 20
const MAX_WARNINGS = 10
const MAX_NOTE_LENGTH = 500
/** A shorter value, or a path, could as well be an ordinary part of an answer. */
const SECRET_VALUE = /^[^/].{15,}$/s

/** One attempt at one child. A child's failure is a report; a throw hands a read-only child to another worker. */
export async function runActivity(
  packed: Packed,
  context: ActivityContext,
  host: WorkerHost,
): Promise<Packed> {
  const { info, cancellationSignal } = context
  const earlier = info.heartbeatDetails as WorkerStatus | undefined
  const status: WorkerStatus = { usage: NO_USAGE, warnings: [], recent: [], count: 0, ...earlier }
  const hide = hider(host.runtime)
  const send = (done: Done) => packReport(hide({ worker: host.name, status, ...done }))

  const job = jobSchema.safeParse(await unpack(packed).catch(() => undefined)).data
  if (!job) {
    const diagnostic = `The worker ${host.name} cannot read the request. Run the same version of Fanfold on both sides.`
    return send({ result: { stopReason: 'error', text: '', diagnostic } })
  }
  if (!earlier) status.usage = job.carried

  const beat = (): void => context.heartbeat(hide(status))
  const timer = setInterval(beat, Math.min(host.heartbeatMs, info.heartbeatTimeoutMs / 4))
  try {
    beat()
    if (await isCancelled(context, host)) return await send({ result: { stopReason: 'aborted', text: '' } })
    const label = JSON.stringify(job.label ?? clip(job.prompt, 60))
    host.log(`Started ${label}${info.attempt > 1 ? `, attempt ${info.attempt}` : ''}`)
    const done = await runJob(job, host, {
      attempt: info.attempt,
      signal: AbortSignal.any([cancellationSignal, host.stopping]),
      usedBefore: status.usage,
      report(progress) {
        note(status, progress)
        // Spend must not wait for the timer: the coordinator holds the budget by it.
        if (progress.type === 'usage') beat()
      },
    })
    const { stopReason, diagnostic } = done.result
    host.log(`Ended ${label}: ${stopReason}${diagnostic ? `. ${diagnostic}` : ''}`)
    if (stopReason !== 'aborted' || cancellationSignal.aborted) return await send(done)

    const stopped = `The worker ${host.name} was stopped.`
    if (!canChangeThings(job.grants)) throw new Error(stopped)
    const warning = `${stopped} The agent may have changed things, so it is not tried again.`
    return await send({ ...done, result: { ...done.result, stopReason: 'error', diagnostic: warning } })
  } finally {
    clearInterval(timer)
  }
}

/** A cancellation reaches the queue only through a workflow task, which a free slot can overtake. */
async function isCancelled(
  { info, cancellationSignal }: ActivityContext,
  host: WorkerHost,
): Promise<boolean> {
  for (; !cancellationSignal.aborted; await sleep(host.heartbeatMs)) {
    try {
      return await host.server.isCancelled(info.workflowExecution)
    } catch (error) {
      if (!isPassing(error) || host.stopping.aborted) throw error
    }
  }
  return true
}

function note(status: WorkerStatus, progress: Progress): void {
  if (progress.type === 'usage') status.usage = addUsage(status.usage, progress.usage)
  else if (progress.type === 'model') status.model = progress.model
  else if (progress.type === 'warning')
    status.warnings = [...new Set([...status.warnings, progress.message])].slice(-MAX_WARNINGS)
  else if (progress.type !== 'write' && progress.type !== 'branch' && progress.type !== 'ending') {
    const brief =
      'detail' in progress && progress.detail
        ? { ...progress, detail: clip(progress.detail, MAX_NOTE_LENGTH) }
        : progress
    status.recent = [...status.recent, brief].slice(-RECENT_REPORTS)
    status.count++
  }
}

/** Copies a value without the worker's credentials, which a model server or a command may have echoed. */
function hider({ env, config, settings }: WorkerHost['runtime']): <Value>(value: Value) => Value {
  const configured = configuredSecrets({ env, config }, settings.baseUrl)
  const secrets = credentialNames(env, configured)
    .map((name) => env[name]?.trim() ?? '')
    .filter((secret) => SECRET_VALUE.test(secret))
    .concat(configured.values)
    .map((secret) => JSON.stringify(secret).slice(1, -1))
  return (value) =>
    JSON.parse(secrets.reduce((json, secret) => json.replaceAll(secret, '[hidden]'), JSON.stringify(value)))
}

/** What does not fit goes in this order: the record of reads, which only `--refresh` needs, and then the answer. */
async function packReport(report: WorkerReport): Promise<Packed> {
  const { result, changes, worker } = report
  const subject = changes ? 'Its answer with its branch' : 'Its answer'
  try {
    return await pack(report, subject).catch(() =>
      pack({ ...report, result: { ...result, reads: undefined } }, subject),
    )
  } catch (error) {
    const kept = changes ? ` The commit ${changes.commit} stays on the worker ${worker}.` : ''
    const failure = {
      stopReason: 'error',
      text: clip(result.text, 10_000),
      diagnostic: messageOf(error) + kept,
    }
    return pack({ ...report, changes: undefined, result: failure }, subject)
  }
}
