// A scripted model in a process of its own, so that its work is not counted as ours. A prompt is "TURNS LATENCY_MS NAME".
import { setTimeout as sleep } from 'node:timers/promises'
import { startModelServer } from '../test/support/model-server.ts'
import { fixedWindow, tokenBucket } from '../test/support/rate-limiters.ts'

const { limiter, rate, retryAfter } = JSON.parse(process.argv[2])
const admits = limiter ? { fixedWindow, tokenBucket }[limiter](rate) : () => true
let refusals = 0

const server = await startModelServer(async ({ prompt, toolResults }) => {
  if (!admits(Date.now())) {
    refusals++
    return { status: 429, headers: retryAfter ? { 'retry-after': '1' } : {} }
  }
  const [turns, latency] = prompt.split(' ').map(Number)
  await sleep(latency)
  return toolResults.length + 1 < turns
    ? { toolCalls: [{ name: 'read', input: { path: 'notes.txt' } }] }
    : 'ok'
})
process.on('message', () => process.send(refusals))
process.on('disconnect', () => process.exit())
process.send(server.url)
