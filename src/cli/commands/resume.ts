import type { Command } from 'commander'
import { ARGS_FLAG, parseArgs } from '../args.ts'
import { chooseRun, LAST_FLAG } from '../choose-run.ts'
import { driveRun } from '../drive.ts'
import { sideEffectsFlag, withRunFlags, type ResumeFlags } from '../flags.ts'
import { withRuntime } from '../with-runtime.ts'
import { scriptOptions } from './run.ts'

interface Flags extends ResumeFlags {
  last?: boolean
  script?: string
  args?: string
}

export function define(command: Command): void {
  command
    .argument('[id]', 'a run id, or the start of one')
    .option(...LAST_FLAG)
    .option('--script <file>', 'an edited script, in place of the stored one')
    .option(...ARGS_FLAG)
    .option('--refresh', 'run again the agents whose files have changed')
    .option('--keep-failures', 'give null for failed agents, and do not retry them')
    .addOption(sideEffectsFlag())
  withRunFlags(command).action((id: string | undefined, flags: Flags) =>
    withRuntime(flags, async (runtime) => {
      const earlier = chooseRun(runtime, id, flags.last)
      const { refresh, keepFailures, sideEffects } = flags
      const changes = {
        args: await parseArgs(flags.args),
        ...(flags.script && (await scriptOptions(flags.script))),
      }
      await driveRun(runtime, flags, (options) =>
        runtime.workflows.resume(earlier.id, { ...options, ...changes, refresh, keepFailures, sideEffects }),
      )
    }),
  )
}
