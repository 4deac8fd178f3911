import { setTimeout as sleep } from 'node:timers/promises'

export const ALL_CAPABILITIES = { outputSchema: true, depthLimit: true, toolFilter: true, persona: true }

/** A provider whose children are `answer(request)`: a string, a result, or a promise of either. */
export function answeringProvider(answer, extra = {}) {
  const seen = { started: [], requests: [], open: 0, peak: 0, disposals: 0 }
  const { disposeMs, ...traits } = extra
  return {
    name: 'test',
    capabilities: ALL_CAPABILITIES,
    inheritsParentContext: false,
    seen,
    async start(request) {
      if (request.prompt === 'nostart') throw new Error('cannot start')
      seen.started.push(request.prompt)
      seen.requests.push(request)
      seen.peak = Math.max(seen.peak, ++seen.open)
      return {
        id: `child-${seen.started.length}`,
        result: (async () => {
          const result = await answer(request)
          return typeof result === 'string' ? { stopReason: 'completed', text: result } : result
        })(),
        async dispose() {
          seen.disposals++
          if (disposeMs) await sleep(disposeMs)
          seen.open--
        },
      }
    },
    ...traits,
  }
}

export function untilAborted({ signal }) {
  return new Promise((resolve) => {
    const end = () => resolve({ stopReason: 'aborted', text: 'partial' })
    if (signal.aborted) end()
    else signal.addEventListener('abort', end)
  })
}

/** Obeys prompts such as `say TEXT`, `json JSON`, `stop REASON`, `wait MS REST`, `hang` and `reject`. */
export async function obey(request, prompt = request.prompt) {
  const [, verb, rest] = /^(\S+) ?(.*)$/s.exec(prompt)
  switch (verb) {
    case 'say':
      return rest
    case 'json':
      return { stopReason: 'completed', text: '', structured: JSON.parse(rest) }
    case 'stop':
      return { stopReason: rest, text: 'partial' }
    case 'wait':
      await sleep(Number.parseInt(rest))
      return obey(request, rest.slice(rest.indexOf(' ') + 1))
    case 'hang':
      return untilAborted(request)
    default:
      throw new Error('the child broke')
  }
}

export const promptProvider = (extra) => answeringProvider(obey, extra)
