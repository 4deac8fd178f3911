import { InvalidArgumentError, Option, type Command } from 'commander'
import { GRANTS, type Grant } from '../config/settings.ts'

/** The flags that set up a runtime, as commander parses them. */
export interface SharedFlags {
  model?: string
  baseUrl?: string
  provider?: string
  agentCommand?: string
  temporalAddress?: string
  cwd?: string
  allow?: Grant[]
  concurrency?: number
  maxAgents?: number
  maxDepth?: number
  maxItems?: number
  syncTimeout?: number
  memoryMb?: number
  budgetTokens?: number
  budgetUsd?: number | 'none'
  timeout?: number
  config?: string
  json?: boolean
}

/** The flags of commands that start a run. */
export interface RunFlags extends SharedFlags {
  dryRun?: boolean
  out?: string
}

export interface ResumeFlags extends RunFlags {
  refresh?: boolean
  keepFailures?: boolean
  sideEffects?: 'repeat' | 'skip'
}

/** For commands that only look at the store or the workspace. */
export function withPlaceFlags(command: Command): Command {
  return command
    .option('--cwd <dir>', 'the workspace (default: the current folder)')
    .option('--config <file>', "a config file, laid over the user's")
}

/** For commands that start agents. */
export function withAgentFlags(command: Command): Command {
  command
    .optionsGroup('Model and agents:')
    .option('--model <vendor/id>', 'the model (default: chosen by the API key that is set)')
    .option('--base-url <url>', 'an OpenAI-compatible server, for a bare model id')
    .option('--provider <name>', 'what runs each agent: spawn, codex, claude-code, acp, dsh-sdk or temporal')
    .option('--agent-command <command>', 'the command of an acp or dsh-sdk agent')
    .option('--temporal-address <host:port>', 'the Temporal server')
    .option('--allow <grants>', `widen read-only: ${GRANTS.join(', ')}; or none`, grants)
    .optionsGroup('Limits:')
    .option('--budget-tokens <n>', 'input plus output, such as 500k or 2m', amount)
    .option('--budget-usd <n>', 'dollars, or none (default: 20, where prices are known)', dollars)
    .option('--timeout <time>', 'such as 90s, 20m or 2h; a bare number is seconds', duration)
    .option(
      '--concurrency <n>',
      'agents at once (default: 16; CPUs - 2 for external agents); with temporal, give the total of the workers',
      whole(0),
    )
    .option('--max-agents <n>', 'agents in all (default: 1000)', whole(1))
    .option('--max-depth <n>', 'levels of delegation (default: 3)', whole(0))
    .option('--max-items <n>', 'items in one parallel() or pipeline() (default: 4096)', whole(1))
    .option('--sync-timeout <time>', "a script's computing between two results (default: 5s)", duration)
    .option('--memory-mb <n>', "a script's memory (default: 256)", whole(8))
    .optionsGroup('Options:')
  return withPlaceFlags(command)
}

export function withRunFlags(command: Command): Command {
  return withAgentFlags(
    command
      .option('--dry-run', 'run the script with placeholder answers, and call no model')
      .option('--out <file>', 'write the result to a file')
      .option('--json', 'print the outcome object'),
  )
}

export function sideEffectsFlag(): Option {
  return new Option(
    '--side-effects <choice>',
    'what to do about agents that may have changed things',
  ).choices(['repeat', 'skip'])
}

/** Collects a flag that can be repeated, or given as a list with commas. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())].filter(Boolean)
}

export function whole(least: number): (text: string) => number {
  return (text) => {
    const number = Number(text)
    if (/^\s*\d+\s*$/.test(text) && Number.isSafeInteger(number) && number >= least) return number
    throw new InvalidArgumentError(`Give a whole number of ${least} or more.`)
  }
}

function scaled(text: string, units: Record<string, number>, advice: string): number {
  const [, number, unit = ''] = /^(\d+\.?\d*|\.\d+)\s*([a-z]*)$/.exec(text.trim().toLowerCase()) ?? []
  const value = Math.round(Number(number) * (units[unit] ?? NaN))
  if (Number.isSafeInteger(value) && value > 0) return value
  throw new InvalidArgumentError(advice)
}

/** In milliseconds. */
export function duration(text: string): number {
  const units = { '': 1000, ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 }
  return scaled(text, units, 'Give a time such as 500ms, 90s, 20m, 2h or 7d.')
}

function amount(text: string): number {
  const digits = text.replace(/[,_](?=\d{3}(?!\d))/g, '')
  return scaled(digits, { '': 1, k: 1e3, m: 1e6 }, 'Give a number such as 50000, 500k or 2m.')
}

function dollars(text: string): number | 'none' {
  if (text === 'none') return text
  const number = Number(/^\$?(\d+\.?\d*|\.\d+)$/.exec(text.trim())?.[1])
  if (Number.isFinite(number) && number > 0) return number
  throw new InvalidArgumentError('Give an amount above 0, such as 5 or 0.50, or none.')
}

function grants(text: string, earlier: Grant[] = []): Grant[] {
  if (text === 'none') return []
  const names = list(text, earlier)
  if (names.every((name): name is Grant => GRANTS.includes(name as Grant))) return names
  throw new InvalidArgumentError(`The grants are ${GRANTS.join(', ')}.`)
}
