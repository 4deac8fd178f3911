import { FanfoldError, faultOf } from '../../../errors.ts'
import { formatDuration } from '../../../events/format.ts'
import { DEFAULT_SHELL_TIMEOUT_MS } from '../../../limits.ts'
import { SandboxCache } from '../../../shell-sandbox/cache.ts'
import type { FolderRequest, OpenFolder } from '../../../workspace/tree-folders.ts'
import type { StepControl } from '../step.ts'
import type { RunTrees } from './run-trees.ts'
import type { Tree } from './tree.ts'

const OUTPUT_IN_ERROR = { head: 500, tail: 1500 }

export function folderNameOf({ lineage }: RunTrees, { slug }: Tree): string {
  return `${lineage}_${slug}`
}

/** The tree's folder at a commit. If it has to be made, the tree's `setup` runs in it first. */
export async function openFolder(
  all: RunTrees,
  tree: Tree,
  wanted: Pick<FolderRequest, 'commit' | 'isForCheck'>,
  { signal }: StepControl,
): Promise<OpenFolder> {
  const { setup: command, startedAt, name } = tree
  const setup = command && ((cwd: string) => runSetup(all, command, cwd, signal))
  try {
    return await all.folders.open({
      name: folderNameOf(all, tree),
      ...wanted,
      startedAt,
      setup: setup || undefined,
    })
  } catch (cause) {
    const { code, message } = faultOf(cause, 'AGENT_START')
    throw new FanfoldError(code, `Cannot make the folder of the tree "${name}": ${message}`, { cause })
  }
}

async function runSetup({ run }: RunTrees, command: string | string[], cwd: string, signal: AbortSignal) {
  const { runCommand } = await import('../../../shell-sandbox/run-command.ts')
  const { services, scope, recorder } = run
  const timeoutMs = scope.settings.limits.shellTimeoutMs ?? DEFAULT_SHELL_TIMEOUT_MS
  const { status, stdout } = await runCommand(
    { command, timeoutMs, mergeOutput: true, keep: OUTPUT_IN_ERROR },
    {
      scope: { ...scope, cwd },
      env: services.env,
      config: services.config,
      home: services.store.home,
      cache: new SandboxCache(),
      signal,
      warn: (message) => recorder.warn(message),
    },
  )
  if (status === 0) return
  const how =
    typeof status === 'number'
      ? `failed with exit code ${status}`
      : status === 'timeout'
        ? `was stopped after ${formatDuration(timeoutMs)} (limits.shellTimeoutMs)`
        : 'was killed'
  throw new Error(`its setup ${how}.\n${stdout}`.trimEnd())
}
