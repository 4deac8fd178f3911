import type { Command } from 'commander'
import { chat } from '../parent/chat.ts'
import { withParentFlags, type ParentFlags } from '../parent/flags.ts'
import { withRuntime } from '../with-runtime.ts'

export function define(command: Command): void {
  withParentFlags(command)
    .addHelpText('after', '\nEach line is a turn, and --timeout applies to each. Type /help in the chat.')
    .action((flags: ParentFlags) => withRuntime(flags, (runtime) => chat(runtime, flags)))
}
