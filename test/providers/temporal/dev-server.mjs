// A real Temporal server on loopback. Plain JavaScript, because the benchmark uses it too.
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'

const peer = (path) => fileURLToPath(new URL(`../../peers/temporal/${path}`, import.meta.url))

export const TEMPORAL_MODULES = peer('node_modules')
const PROGRAM = existsSync(peer('server/bin/temporal')) ? peer('server/bin/temporal') : 'temporal'

/** A port that was open a moment ago, and that nothing listens on now. */
export async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await new Promise((resolve) => server.close(resolve))
  return port
}

/** `cli(...words)` runs Temporal's own CLI against the server, and parses what it prints. */
export async function startDevServer(home) {
  if (!existsSync(TEMPORAL_MODULES)) throw new Error('Install Temporal: scripts/install-system-tools.sh')
  const port = await freePort()
  const address = `127.0.0.1:${port}`
  const options = { extendEnv: false, env: { PATH: process.env.PATH, HOME: home } }
  const words = ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)]
  const quiet = ['--log-level', 'error', '--dynamic-config-value', 'frontend.enableServerVersionCheck=false']
  const server = execa(PROGRAM, [...words, ...quiet], { ...options, reject: false })
  let ended
  void server.then((result) => (ended = result))
  const cli = async (...args) =>
    JSON.parse((await execa(PROGRAM, [...args, '--address', address, '--output', 'json'], options)).stdout)
  while (!(await cli('workflow', 'list').catch(() => false))) {
    if (ended) throw new Error(`The Temporal server did not start: ${ended.message}`)
    await sleep(200)
  }
  return {
    address,
    cli,
    async close() {
      if (ended) console.error(`The Temporal server ended by itself: ${ended.message}`)
      server.kill('SIGKILL')
      await server
    },
  }
}
