import { execFile } from 'node:child_process'
import { delimiter, dirname } from 'node:path'
import { FanfoldError } from '../errors.ts'
import { withoutCredentials } from '../process/environment.ts'
import { repositoryRoot } from './paths.ts'
import { findProgram } from './programs.ts'

export interface GitOptions {
  signal?: AbortSignal
  /** Variables to set, such as `GIT_INDEX_FILE`. */
  env?: Record<string, string>
  input?: string
  /** The folder whose programs must not run, when that is not `cwd`. */
  workspace?: string
}

type Setting = readonly [key: string, value: string]

const NOTHING = '/dev/null'
const MAX_OUTPUT = 256 * 1024 * 1024

const SAFE_SETTINGS: Setting[] = Object.entries({
  'core.hooksPath': NOTHING,
  'core.fsmonitor': '',
  'core.alternateRefsCommand': 'true',
  'core.quotePath': 'false',
  'color.ui': 'false',
  'color.diff': 'false',
  'commit.gpgSign': 'false',
  'log.showSignature': 'false',
  'gpg.program': NOTHING,
  'gpg.ssh.program': NOTHING,
  'gpg.x509.program': NOTHING,
  'diff.submodule': 'short',
  'submodule.recurse': 'false',
  'status.submoduleSummary': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'safe.bareRepository': 'explicit',
})

// Looking into a submodule starts another git, under that submodule's config.
const NO_SUBMODULES = '--ignore-submodules=dirty'
const PLAIN_DIFF = ['--no-ext-diff', '--no-textconv', NO_SUBMODULES]
const SAFE_FLAGS = new Map([
  ...['diff', 'diff-files', 'diff-index', 'diff-tree', 'log', 'show'].map(
    (name) => [name, PLAIN_DIFF] as const,
  ),
  ['blame', ['--no-textconv']],
  ['status', [NO_SUBMODULES]],
])

/** Runs git so that nothing in the repository can run a command, and gives its stdout. Rejects with git's own message. */
export async function git(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
  const program = findProgram('git', process.env.PATH, options.workspace ?? cwd)
  if (!program) {
    throw new FanfoldError('MISSING_DEPENDENCY', 'git is not on PATH, outside the workspace. Install git.')
  }
  const env = { ...safeEnvironment(cwd, program), ...options.env }
  const run = (words: readonly string[], settings: Setting[], input?: string) =>
    execute(program, words, { cwd, env: { ...env, ...asVariables(settings) }, signal: options.signal }, input)

  const keys = (await run(['config', '--list', '--name-only', '--null'], SAFE_SETTINGS)).split('\0')
  if (!keys.includes('safe.barerepository')) {
    throw new FanfoldError('MISSING_DEPENDENCY', 'Fanfold needs git 2.31 or later. Update git.')
  }
  return run(withSafeFlags(args), [...SAFE_SETTINGS, ...keys.flatMap(switchOff)], options.input)
}

/** As `git`, without the last line break. */
export async function gitLine(cwd: string, args: readonly string[], options?: GitOptions): Promise<string> {
  return (await git(cwd, args, options)).replace(/\n$/, '')
}

/** Filters and hooks have names of the repository's choosing, so each is switched off by its name. */
function switchOff(key: string): Setting[] {
  const section = key.slice(0, key.lastIndexOf('.'))
  if (section.startsWith('hook.')) return [[`${section}.enabled`, 'false']]
  if (section.startsWith('filter.')) return [[key, key.endsWith('.required') ? 'false' : '']]
  return []
}

function withSafeFlags(args: readonly string[]): string[] {
  const command = args.findIndex((word, index) => !word.startsWith('-') && args[index - 1] !== '-c')
  return args.toSpliced(command + 1, 0, ...(SAFE_FLAGS.get(args[command] ?? '') ?? []))
}

function safeEnvironment(cwd: string, program: string): Record<string, string> {
  const inherited = Object.entries(withoutCredentials(process.env)).filter(
    ([name]) => !/^(GIT_|PATH$)/i.test(name),
  )
  const root = repositoryRoot(cwd)
  return {
    ...Object.fromEntries(inherited),
    PATH: [dirname(program), '/usr/bin', '/bin'].join(delimiter),
    LC_ALL: 'C',
    // Overrides core.worktree, which could name any folder.
    ...(root && { GIT_WORK_TREE: root }),
    // A partial clone fetches what it lacks, through a transport that its config names.
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_NO_LAZY_FETCH: '1',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    GIT_EDITOR: ':',
  }
}

/** Unlike `-c`, these can carry a key that has `=` in it. */
function asVariables(settings: Setting[]): Record<string, string> {
  const pairs = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ])
  return { ...Object.fromEntries(pairs), GIT_CONFIG_COUNT: String(settings.length) }
}

function execute(
  program: string,
  args: readonly string[],
  options: { cwd: string; env: Record<string, string>; signal?: AbortSignal },
  input?: string,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const settings = { ...options, maxBuffer: MAX_OUTPUT, windowsHide: true }
    const child = execFile(program, ['--no-pager', ...args], settings, (cause, stdout, stderr) => {
      if (!cause) resolve(stdout)
      else if (options.signal?.aborted) reject(options.signal.reason)
      else reject(new Error(stderr.trim() || cause.message, { cause }))
    })
    child.stdin?.on('error', () => {}).end(input)
  })
}
