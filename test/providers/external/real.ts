import { onTestFinished } from 'vitest'
import { createRuntime } from '../../../src/index.ts'
import { startModelServer } from '../../support/model-server.ts'
import { userWithPeers } from '../../support/peers.ts'

/** A user whose real agents talk to `model`, with a script `a.js` that starts one of them. */
export async function userWith(model, { files = {}, ...options } = {}) {
  const server = await startModelServer(model)
  onTestFinished(() => server.close())
  const user = userWithPeers(server, { files: { 'a.js': `return agent('The task')`, ...files }, ...options })
  return { ...user, server }
}

export async function runtimeFor({ cwd, env }, options) {
  const runtime = await createRuntime({ cwd, env, ...options })
  onTestFinished(() => runtime.close())
  return runtime
}
