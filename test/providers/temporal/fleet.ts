import { randomUUID } from 'node:crypto'
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { vi } from 'vitest'
import { CLI, newUser, until } from '../../support/cli.ts'
import { git, tempFolder, writeFiles } from '../../support/folders.ts'
import { startModelServer } from '../../support/model-server.ts'
import { startDevServer, TEMPORAL_MODULES } from './dev-server.mjs'

const HEARTBEAT_MS = 200
/** A worker computes for some seconds as it starts, which a busy machine stretches. */
const PATIENCE = { timeout: 150_000, interval: 20 }

/** A reply that the test sends when it chooses. `asked` holds the requests that wait for it. */
export function held() {
  const asked = []
  let send
  const reply = new Promise((resolve) => (send = resolve))
  return { asked, send, handler: (request) => (asked.push(request), reply) }
}

/** A model that makes one tool call, and then answers as `then` does. */
export function afterCall(name, input, then = ({ toolResults }) => toolResults[0].text) {
  return (request) => (request.toolResults.length === 0 ? { toolCalls: [{ name, input }] } : then(request))
}

/** A Temporal server, a scripted model and a repository, for one test file. */
export async function startFleet() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'fanfold-fleet-')))
  const origin = join(root, 'origin')
  writeFiles(origin, { 'a.txt': 'From the repository.\n' })
  git(origin, 'init', '--initial-branch=main')
  git(origin, 'add', '.')
  git(origin, 'commit', '--message=First')
  const temporal = await startDevServer(root)
  const handlers = new Map()
  const model = await startModelServer((request) => handlers.get(request.prompt.split('\n')[0])(request))
  const processes = []

  return {
    root,
    temporal,
    model,

    /** A new prompt, which the model answers with `handler`. */
    prompt(handler) {
      const prompt = `Task ${randomUUID()}`
      handlers.set(prompt, handler)
      return prompt
    },

    /** A worker with a clone and a home of its own. Its model has its name, so a request shows who sent it. */
    async worker(name, taskQueue, flags = [], { env, config } = {}) {
      const home = mkdtempSync(join(root, 'worker-'))
      const cwd = join(home, 'repo')
      git(home, 'clone', origin, cwd)
      writeFiles(home, {
        '.config/fanfold/config.json': JSON.stringify({
          ...config,
          temporal: { heartbeatMs: HEARTBEAT_MS, ...config?.temporal },
        }),
      })
      const where = ['--temporal-address', temporal.address, '--task-queue', taskQueue]
      const child = execa(
        process.execPath,
        [CLI, 'worker', ...where, ...(name ? ['--model', `deepseek/${name}`] : []), ...flags],
        {
          cwd,
          reject: false,
          extendEnv: false,
          env: { PATH: process.env.PATH, HOME: home, NODE_PATH: TEMPORAL_MODULES, ...model.env, ...env },
        },
      )
      processes.push(child)
      const said = listen(child)
      await said('is ready')
      return { cwd, said, kill: (signal) => child.kill(signal), exited: () => child }
    },

    /** A user with a clone, and no model or key. `run(script)` and `resume()` start the CLI with `--json`. */
    coordinator(taskQueue, config = {}, env = {}) {
      const cwd = tempFolder()
      git(cwd, 'clone', origin, '.')
      const user = newUser({ cwd, env: { NODE_PATH: TEMPORAL_MODULES, ...env } })
      const settings = { address: temporal.address, taskQueue, heartbeatMs: HEARTBEAT_MS, ...config }
      writeFiles(user.env.HOME, { '.config/fanfold/config.json': JSON.stringify({ temporal: settings }) })
      const start = (words) => {
        const child = user.fanfold([...words, '--json'])
        const done = child.then(({ exitCode, stdout, stderr }) => ({
          exitCode,
          stderr,
          ...JSON.parse(stdout || '{}'),
        }))
        return { done, said: listen(child), kill: (signal) => child.kill(signal) }
      }
      return {
        ...user,
        run(script, ...flags) {
          writeFiles(user.env.HOME, { 'script.js': script })
          return start(['run', join(user.env.HOME, 'script.js'), '--provider', 'temporal', ...flags])
        },
        resume: (...flags) => start(['resume', '--last', ...flags]),
      }
    },

    /** The histories of the `count` workflows of a task queue: their lengths, and all their text, with payloads decoded. */
    async histories(taskQueue, count) {
      const workflows = await until(async () => {
        const found = await temporal.cli('workflow', 'list', '--query', `TaskQueue="${taskQueue}"`)
        return found.length >= count && found
      })
      const show = ({ execution }) => temporal.cli('workflow', 'show', '--workflow-id', execution.workflowId)
      const histories = await Promise.all(workflows.map(async (workflow) => (await show(workflow)).events))
      const text = JSON.stringify(histories, (key, value) => (key === 'data' ? atob(value) : value))
      return { lengths: histories.map((events) => events.length), text }
    },

    async close() {
      for (const child of processes) child.kill('SIGKILL')
      await Promise.all([...processes, temporal.close(), model.close()])
      rmSync(root, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}

/** Gives a function that waits until the process has written some text on stderr. */
function listen(child) {
  let text = ''
  let isOver = false
  child.stderr.on('data', (chunk) => (text += chunk)).on('close', () => (isOver = true))
  return async (words) => {
    await vi.waitUntil(() => isOver || text.includes(words), PATIENCE).catch(() => {})
    if (!text.includes(words)) throw new Error(`Expected "${words}" on stderr, which has:\n${text}`)
  }
}
