import { Option, type Command } from 'commander'
import { withAgentFlags, type SharedFlags } from '../flags.ts'

export interface ParentFlags extends SharedFlags {
  continue?: boolean
  session?: string
}

export function withParentFlags(command: Command): Command {
  return withAgentFlags(
    command
      .option('-c, --continue', "go on with this workspace's latest session")
      .addOption(new Option('--session <id>', 'go on with that session').conflicts('continue')),
  )
}
