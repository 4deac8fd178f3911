import { join } from 'node:path'
import { configFolder } from '../config/places.ts'
import type { Config } from '../config/schema.ts'
import { hideValues } from '../config/secret-urls.ts'
import type { Env } from '../config/settings.ts'
import type { Scope } from '../contract/scope.ts'
import { FanfoldError } from '../errors.ts'
import { configuredSecrets } from '../process/configured-secrets.ts'
import { PROXY_VARIABLES, withoutCredentials } from '../process/environment.ts'
import { pythonPathFor } from '../workspace/editable-installs.ts'
import { realPathOf } from '../workspace/paths.ts'
import { findProgram } from '../workspace/programs.ts'
import type { SandboxCache } from './cache.ts'
import { type CommandRequest, type CommandResult, type CommandLaunch, launchCommand } from './command.ts'
import { findSandbox, refusalFor, withScratchFolder } from './find.ts'
import { holdProtectedNames, watchProtectedNames } from './placeholders.ts'
import { planRules, type Site, type SiteSurvey, surveySite } from './plan.ts'

/** These would point a command at the host's folders or at another repository, or run a file of the user's. */
const HOST_VARIABLE =
  /^(BASH_ENV|ENV|SSH_CLIENT|SSH2_CLIENT|XDG_RUNTIME_DIR|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY))$/

export interface CommandContext {
  /** Its grants decide the sandbox. The caller checks that it may run commands at all. */
  scope: Pick<Scope, 'cwd' | 'grants' | 'runId' | 'settings'>
  env: Env
  /** It names the secrets that a command must not get. */
  config: Config
  /** The state folder. */
  home: string
  cache: SandboxCache
  signal: AbortSignal
  /** Takes what the operator should know. */
  warn(message: string): void
}

/** Runs one command with a scope's rights. Settles only once all that it started is gone. */
export async function runCommand(request: CommandRequest, context: CommandContext): Promise<CommandResult> {
  const { scope, env, signal, warn } = context
  const secrets = configuredSecrets(context, scope.settings.baseUrl)
  const inherited = Object.entries(withoutCredentials(env, [], secrets)).filter(
    ([name]) => !HOST_VARIABLE.test(name),
  )
  const launch: CommandLaunch = {
    wrapper: [],
    shell: findProgram('bash', env.PATH, scope.settings.cwd) ?? '/bin/sh',
    cwd: realPathOf(scope.cwd),
    env: {
      ...Object.fromEntries(inherited),
      ...pythonPathFor(realPathOf(scope.cwd), context.home, env.PYTHONPATH),
      // bash takes a socket for its input as a remote login, and runs ~/.bashrc unless it is a nested shell.
      SHLVL: '1',
      TERM: 'dumb',
      GIT_TERMINAL_PROMPT: '0',
    },
    runId: scope.runId,
  }
  const isUnsandboxed = scope.grants.includes('unsandboxed-shell')
  const proxy = PROXY_VARIABLES.find((name) => env[name] && !launch.env[name])
  if (proxy && (isUnsandboxed || scope.grants.includes('network')))
    warn(`${proxy} holds a login, so shell commands do not get it. Give them a proxy that needs none.`)
  try {
    const result = await (isUnsandboxed
      ? launchCommand(request, launch, signal)
      : confine(request, launch, context))
    // A command can still find a secret in a file.
    return {
      ...result,
      stdout: hideValues(result.stdout, secrets.values),
      stderr: hideValues(result.stderr, secrets.values),
    }
  } catch (error) {
    // After a cancel no one reads the command's result.
    if (error instanceof FanfoldError && error.code === 'TEARDOWN_FAILED') warn(error.message)
    throw error
  }
}

async function confine(
  request: CommandRequest,
  launch: CommandLaunch,
  { scope, env, home, cache, signal, warn }: CommandContext,
): Promise<CommandResult> {
  const site: Site = {
    root: launch.cwd,
    origin: scope.settings.cwd,
    writable: scope.grants.includes('write'),
    env,
    ownFolders: [home, configFolder(env)],
    cache,
  }
  const sandbox = await findSandbox(env, site.origin)
  if ('problem' in sandbox) {
    const refusal = refusalFor(sandbox)
    warn(refusal.message)
    throw refusal
  }
  const runIn = (survey: SiteSurvey): Promise<CommandResult> =>
    withScratchFolder(async (scratch) => {
      const rules = await planRules(site, survey, scratch)
      const network = scope.grants.includes('network')
      const box = sandbox({ rules, cwd: site.root, home: survey.home, network, scratch })
      if (box.warning) warn(box.warning)
      const confined = {
        ...launch,
        wrapper: box.words,
        exitsLast: box.exitsLast,
        env: { ...launch.env, ...foldersIn(box.temp), ...box.env },
      }
      return launchCommand(request, confined, signal)
    })
  return site.writable ? watchingWrites(site, runIn, warn) : runIn(await surveySite(site))
}

/** Runs a command that may write, and keeps it from leaving anything under a protected name. */
async function watchingWrites(
  site: Site,
  run: (survey: SiteSurvey) => Promise<CommandResult>,
  warn: CommandContext['warn'],
): Promise<CommandResult> {
  const release = holdProtectedNames(site.root)
  try {
    const before = await surveySite(site)
    const setAside = watchProtectedNames(site.root, before)
    let result, after
    try {
      result = await run(before)
    } finally {
      after = await surveySite(site)
      for (const message of setAside(after)) warn(message)
    }
    return after.stamp === before.stamp ? { ...result, unchanged: { except: after.packageFolders } } : result
  } finally {
    release()
  }
}

function foldersIn(temp: string): Record<string, string> {
  const cache = join(temp, '.cache')
  return {
    TMPDIR: temp,
    TMP: temp,
    TEMP: temp,
    XDG_CACHE_HOME: cache,
    npm_config_cache: join(cache, 'npm'),
    // Even for `git status`, Git LFS writes to its store, which is in the read-only .git.
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'lfs.storage',
    GIT_CONFIG_VALUE_0: join(cache, 'lfs'),
  }
}
