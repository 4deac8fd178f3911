import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { FanfoldError, messageOf } from '../errors.ts'
import { viewerRoutes, type ViewerRuntime } from './routes.ts'

const HOST = '127.0.0.1'
const USUAL_PORT = 7326

export interface Viewer {
  /** The link to open. It carries the token. */
  url: string
  close(): Promise<void>
}

/** With no `port`, it takes the usual one, so that open tabs outlive a restart, or else any that is free. */
export async function startViewer(runtime: ViewerRuntime, port?: number): Promise<Viewer> {
  const token = randomBytes(24).toString('hex')
  const { fetch } = await viewerRoutes(runtime, token)
  const server = createServer(getRequestListener(fetch, { overrideGlobalObjects: false }))
  if (port === undefined) await listen(server, USUAL_PORT).catch(() => listen(server, 0))
  else await listen(server, port)
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
}

async function listen(server: Server, port: number): Promise<void> {
  try {
    await once(server.listen(port, HOST), 'listening')
  } catch (cause) {
    const problem =
      (cause as NodeJS.ErrnoException).code === 'EADDRINUSE'
        ? `Port ${port} is in use, perhaps by another "fanfold ui".`
        : `Cannot listen on port ${port}: ${messageOf(cause)}.`
    const remedy = 'Give another with --port, or leave --port out to get a free one.'
    throw new FanfoldError('INVALID_ARGUMENT', `${problem} ${remedy}`, { cause })
  }
}
