import { existsSync, statSync } from 'node:fs'
import type { Command } from 'commander'
import { readScript } from '../../script/saved.ts'
import type { StartOptions } from '../../workflow/service.ts'
import { ARGS_FLAG, parseArgs } from '../args.ts'
import { driveRun } from '../drive.ts'
import { withRunFlags, type RunFlags } from '../flags.ts'
import { withRuntime } from '../with-runtime.ts'

export function define(command: Command): void {
  command.argument('<file|name>', 'a script, or the name of a saved workflow').option(...ARGS_FLAG)
  withRunFlags(command).action((target: string, flags: RunFlags & { args?: string }) =>
    withRuntime(flags, async (runtime) => {
      const args = await parseArgs(flags.args)
      const source = isPath(target) ? await scriptOptions(target) : { name: target }
      await driveRun(runtime, flags, (options) => runtime.workflows.start({ ...options, ...source, args }))
    }),
  )
}

/** A bare word is always a name, so that a file in a repository cannot stand in for `map`. */
function isPath(target: string): boolean {
  return (
    /[/\\]|\.[cm]?[jt]s$/i.test(target) ||
    (target.includes('.') && existsSync(target) && statSync(target).isFile())
  )
}

export async function scriptOptions(path: string): Promise<Pick<StartOptions, 'script' | 'file' | 'meta'>> {
  const { script, file, meta } = await readScript(path)
  return { script, file, meta: meta as StartOptions['meta'] }
}
