// The soak's model: it plays each kind of task, and misbehaves by the seed.
import { setTimeout as sleep } from 'node:timers/promises'
import { answerTo, between, chance, oneOf } from './plan.ts'

export const USAGE = { inputTokens: 1500, outputTokens: 50 }

const FAULTS = {
  429: { status: 429, headers: { 'retry-after-ms': '40' } },
  '429 without Retry-After': { status: 429 },
  500: { status: 500 },
  503: { status: 503 },
  529: { status: 529 },
  'cut stream': { fault: 'cut' },
  'stream that ends early': { fault: 'end' },
  'malformed stream': { fault: 'malformed' },
  'silent server': { fault: 'silent' },
  'stream that hangs': { fault: 'hang' },
  400: { status: 400 },
}
const FAULT_RATE = 0.2
const MOST_FAULTS_IN_A_ROW = 2
/** Deeper than any job allows. */
const DEEPEST = 5

/** Answers one request of `attempt`, and logs it there. An agent's name is its task's, with a `+` for each level below. */
export async function respond(request, attempt, { seed, count }) {
  const [agent, kind] = request.prompt.split(' ')
  const turn = request.toolResults.length
  const tries = attempt.requests.filter((other) => other.agent === agent && other.turn === turn).length
  const entry = { agent, turn, from: performance.now() }
  attempt.requests.push(entry)
  const names = [seed, attempt.name, agent, turn, tries]

  await attempt.onRequest(agent, kind, turn)
  await sleep(between(0, 40, ...names, 'delay'))
  entry.to = performance.now()
  const reply = { ...play(request, agent, kind, attempt), usage: USAGE }
  const fault = oneOf(Object.keys(FAULTS), ...names, 'fault')
  // A 400 fails its agent, so the runs that have to finish the job get none.
  const spared =
    kind === 'external' || tries >= MOST_FAULTS_IN_A_ROW || (fault === '400' && !attempt.disturbance)
  if (spared || chance(...names) >= FAULT_RATE) {
    entry.tokens = kind === 'external' ? 0 : USAGE.inputTokens + USAGE.outputTokens
    return reply
  }
  count(`model: ${fault}`)
  // A broken answer has the tool calls of the whole one, and a wrong text: neither may be used.
  return { ...reply, text: 'Half of an ans', ...FAULTS[fault] }
}

function play({ prompt, toolResults, tools }, agent, kind, attempt) {
  const answer = answerTo(prompt)
  const call = (name, input) => ({ toolCalls: [{ name, input }] })
  if (kind === 'schema')
    return call(
      tools.find((name) => name.includes('structured')),
      { answer },
    )
  if (toolResults.length > 0 || agent.split('+').length >= DEEPEST) return { text: answer }
  const below = `${agent}+ delegate`
  switch (kind) {
    case 'read':
      return call('read', { path: 'notes.txt' })
    case 'write':
      return call('write', { path: `${agent}.${attempt.index}.effect`, content: 'Written.' })
    case 'shell':
      // It leaves a process that ignores SIGTERM in a session of its own, where the system has setsid.
      return call('shell', {
        command: `mktemp ${agent}.${attempt.index}.XXXXXX; trap '' TERM; $(command -v setsid) ${attempt.sleeper} >/dev/null 2>&1 & sleep 0.1`,
      })
    case 'delegate':
      return call('subagent', { description: 'below', prompt: below, run_in_background: false })
    case 'workflow':
      return call('workflow', { script: `return await agent(${JSON.stringify(below)})` })
    default:
      return { text: answer }
  }
}
