import { availableParallelism } from 'node:os'
import type { Json } from '../../common/json.ts'
import { formatBytes } from '../../common/text.ts'
import { canChangeThings } from '../../contract/scope.ts'
import { FanfoldError, messageOf } from '../../errors.ts'
import { formatDuration } from '../../events/format.ts'
import { DEFAULT_MAX_COMMANDS, DEFAULT_SHELL_TIMEOUT_MS, SIZE_LIMITS } from '../../limits.ts'
import type { StepRequest } from '../../sandbox/contract.ts'
import type { SandboxCache } from '../../shell-sandbox/cache.ts'
import { Slots } from '../../common/slots.ts'
import { lacks, type RunContext, type StepKind } from '../context.ts'
import { hashOfStep } from '../resume/identity.ts'
import { invalidArgument, isText, needTool, optionsOf, shortLabel } from './input.ts'
import type { Step, StepControl, StepResult } from './step.ts'

export type ShellCommand = string | string[]

interface ExecOptions {
  input?: string
  timeoutMs?: number
  check?: boolean
  label?: string
}

/** What a run shares with the workflows that its agents start. */
interface Allowance {
  slots: Slots
  started: number
  cache?: SandboxCache
}

const KEEP = { head: SIZE_LIMITS.commandOutput / 2, tail: SIZE_LIMITS.commandOutput / 2 }
/** As the `timeout` program and a shell report them. */
const CODES = { timeout: 124, killed: 137 }

/** Gives the kind of step behind `exec()`, for one runtime. */
export function execSteps(): StepKind {
  const allowances = new WeakMap<object, Allowance>()
  return (run) => {
    const { ledger, grants, settings } = run.scope
    const { maxConcurrentCommands = availableParallelism(), maxTotalCommands = DEFAULT_MAX_COMMANDS } =
      settings.limits
    const allowance = allowances.get(ledger.root) ?? { slots: new Slots(maxConcurrentCommands), started: 0 }
    allowances.set(ledger.root, allowance)

    function describe({ input, phase }: StepRequest): Step {
      const command = checkCommand('exec', input.command)
      const options = optionsOf<ExecOptions>('exec', input.options)
      const text = [command].flat().join(' ')
      return {
        hash: hashOfStep('exec', [command, options.input ?? null]),
        label: shortLabel(options.label || text),
        phase,
        request: { prompt: text, options },
        grants,
        slots: () => [allowance.slots],
        admit() {
          needShell(run, 'exec')
          if (allowance.started >= maxTotalCommands)
            throw new FanfoldError(
              'COMMAND_CAP',
              `The limit of ${maxTotalCommands} commands is reached. Raise it with --max-commands (limits.maxTotalCommands).`,
            )
          allowance.started++
        },
        async run(control) {
          if (canChangeThings(grants) && !options.check) {
            control.willWrite()
            control.setChanging(true)
          }
          return run.record.dryRun
            ? { value: outputOf(0) }
            : execute(run, allowance, control, command, options)
        },
        // A command that was cut off, and then skipped, has no result of its own.
        present: ({ value }, failure) => value ?? outputOf(CODES.killed, failure),
      }
    }
    return { describe }
  }
}

export function checkCommand(hook: string, command: Json | undefined): ShellCommand {
  const words = [command].flat()
  if (!isText(words[0]) || !words.every((word) => typeof word === 'string' && !word.includes('\0')))
    throw invalidArgument(
      hook,
      'a command for bash, or a list of a program and its arguments, all strings',
      command,
    )
  if (words.some((word) => Buffer.byteLength(String(word)) > SIZE_LIMITS.command))
    throw new FanfoldError(
      'INPUT_TOO_LARGE',
      `A command or one of its arguments may have ${formatBytes(SIZE_LIMITS.command)}. Pass long text as { input }.`,
    )
  return command as ShellCommand
}

/** Throws unless the run may start commands. A dry run only notes what a real one would lack. */
export function needShell({ scope, provider, record, recorder }: RunContext, hook: string): void {
  try {
    if (!scope.grants.some((grant) => grant.endsWith('shell')))
      throw new FanfoldError(
        'PERMISSION_DENIED',
        `${hook}() runs a command, and this run may not. Give --allow shell.`,
      )
    needTool(scope, hook, 'shell')
    if (provider.name === 'temporal' && !scope.settings.execOnCoordinator)
      throw new FanfoldError(
        'PERMISSION_DENIED',
        `${hook}() would run on this machine, but under --provider temporal the grants are for the workers. To allow it here too, give --exec-on-coordinator.`,
      )
  } catch (error) {
    if (!record.dryRun) throw error
    lacks(recorder, messageOf(error))
  }
}

async function execute(
  run: RunContext,
  allowance: Allowance,
  { cwd, signal }: StepControl,
  command: ShellCommand,
  options: ExecOptions,
): Promise<StepResult> {
  const [{ runCommand }, { SandboxCache }] = await Promise.all([
    import('../../shell-sandbox/run-command.ts'),
    import('../../shell-sandbox/cache.ts'),
  ])
  const { scope, services, recorder } = run
  const { input, timeoutMs = scope.settings.limits.shellTimeoutMs ?? DEFAULT_SHELL_TIMEOUT_MS } = options
  const { status, unchanged, ...output } = await runCommand(
    { command, input, timeoutMs, keep: KEEP },
    {
      scope: { ...scope, cwd },
      env: services.env,
      config: services.config,
      home: services.store.home,
      cache: (allowance.cache ??= new SandboxCache()),
      signal,
      warn: (message) => recorder.warn(message),
    },
  )
  if (typeof status === 'number')
    return { value: { code: status, ...output }, summary: `exit ${status}`, unchanged }
  const failure =
    status === 'timeout'
      ? `The command was stopped after ${formatDuration(timeoutMs)}. If it needs longer, raise timeoutMs.`
      : 'The command was killed.'
  return { value: { code: CODES[status], ...output, stderr: `${output.stderr}\n${failure}\n` }, failure }
}

function outputOf(code: number, stderr = ''): Json {
  return { code, stdout: '', stderr, truncated: false }
}
