import { onTestFinished } from 'vitest'
import { newUser } from './cli.ts'
import { startModelServer } from './model-server.ts'

/** A user whose model is a scripted server. `model` holds the flags that select it. */
export async function userWithModel(handler, options) {
  const server = await startModelServer(handler)
  onTestFinished(() => server.close())
  return { ...newUser(options), server, model: ['--model', 'mock', '--base-url', `${server.url}/v1`] }
}
