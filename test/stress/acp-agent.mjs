// An ACP agent that passes its prompt to the soak's model, and leaves a process behind.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

const [url, ...sleeper] = process.argv.slice(2)
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))

const METHODS = {
  initialize: () => ({ protocolVersion: 1 }),
  'session/new': () => ({ sessionId: 'soak' }),
  async 'session/prompt'({ sessionId, prompt }) {
    spawn(sleeper[0], sleeper.slice(1), { stdio: 'ignore', detached: true }).unref()
    const body = JSON.stringify({ messages: [{ role: 'user', content: prompt.at(-1).text }] })
    const { choices } = await (await fetch(`${url}/chat/completions`, { method: 'POST', body })).json()
    const content = { type: 'text', text: choices[0].message.content }
    send({
      method: 'session/update',
      params: { sessionId, update: { sessionUpdate: 'agent_message_chunk', content } },
    })
    return { stopReason: 'end_turn' }
  },
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line)
  if (id !== undefined) send({ id, result: (await METHODS[method]?.(params)) ?? {} })
})
