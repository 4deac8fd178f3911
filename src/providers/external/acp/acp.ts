import { z } from 'zod'
import { FanfoldError } from '../../../errors.ts'
import { VERSION } from '../../../package.ts'
import type { Driver } from '../driver.ts'
import { environmentOf, startFolder } from '../launch.ts'
import { Rpc } from '../rpc.ts'
import { agentCommand } from '../unconfined.ts'
import { knownAgent, refuseWorkspaceSettings } from './known-agents.ts'
import { openSession } from './session.ts'
import { runTurn } from './turn.ts'

const PROTOCOL_VERSION = 1

const greeting = z.object({
  protocolVersion: z.number(),
  agentInfo: z.object({ name: z.string(), version: z.string() }).optional().catch(undefined),
})

export const driver: Driver = {
  vet(child) {
    const { command, args } = agentCommand(child)
    refuseWorkspaceSettings(child, knownAgent([command, ...args]))
  },

  async connect(child) {
    const { command, args } = agentCommand(child)
    const env = environmentOf(child, knownAgent([command, ...args])?.keys ?? [])
    const rpc = await Rpc.spawn(child, { command, args, env, cwd: startFolder(child) })
    const hello = {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {},
      clientInfo: { name: 'fanfold', version: VERSION },
    }
    const { protocolVersion, agentInfo } = await rpc.ask('initialize', hello, greeting)
    if (protocolVersion !== PROTOCOL_VERSION) {
      const message = `${child.binding.name} speaks version ${protocolVersion} of ACP, and Fanfold speaks version ${PROTOCOL_VERSION}. Use a release of the agent that does too.`
      throw new FanfoldError('PROVIDER_UNAVAILABLE', message)
    }
    return {
      describe: async () => ({ version: agentInfo && `${agentInfo.name} ${agentInfo.version}` }),
      async open() {
        // A wrapper script hides which agent it starts.
        refuseWorkspaceSettings(child, knownAgent([agentInfo?.name ?? '']))
        const session = await openSession(child, rpc)
        return () => runTurn(child, rpc, session)
      },
    }
  },
}
