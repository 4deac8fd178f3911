import type { ErrorCode } from '../../errors.ts'
import { clip } from '../../text.ts'
import type { Child } from './child.ts'
import type { Ending } from './driver.ts'

export type FatalCode = Extract<
  ErrorCode,
  'AUTH_FAILED' | 'QUOTA_EXHAUSTED' | 'MODEL_UNKNOWN' | 'MODEL_UNREACHABLE'
>

/** What an agent said of a failed turn. `code` is set where its protocol names the kind. */
export interface Trouble {
  message: string
  status?: number | null
  code?: FatalCode
}

/** Agents pass their vendor's errors on as text. A plain rate limit is none of these: it passes. */
const SIGNS: [FatalCode, RegExp][] = [
  [
    'QUOTA_EXHAUSTED',
    /insufficient[_ ](quota|balance)|exceeded your current quota|credit balance is too low|usage[_ ]limit|hit your (\w+ )?limit/i,
  ],
  ['AUTH_FAILED', /invalid[_ -](x-)?api[_ -]key|incorrect api key|not logged in|authentication required/i],
  ['MODEL_UNKNOWN', /model_not_found|unknown model|\bmodel\b.{0,100}(not found|not exist|is not supported)/i],
  ['MODEL_UNREACHABLE', /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connection (error|refused)|unable to connect/i],
]

const BY_STATUS = new Map<unknown, FatalCode>([
  [401, 'AUTH_FAILED'],
  [402, 'QUOTA_EXHAUSTED'],
  [404, 'MODEL_UNKNOWN'],
])

/** The ending of a failed turn. `logIn` is the sentence that tells how this agent gets a working login. */
export function failedTurn(child: Child, { message, status, code }: Trouble, logIn: string): Ending {
  const said = clip(child.redact(message).trim() || 'It gave no reason', 1500)
  const diagnostic = `${child.binding.name} failed: ${said}${/[.!?…]$/.test(said) ? '' : '.'}`
  const fatal = code ?? SIGNS.find(([, sign]) => sign.test(said))?.[0] ?? BY_STATUS.get(status)
  if (!fatal) return { stopReason: 'error', diagnostic }
  const remedy = {
    AUTH_FAILED: logIn,
    QUOTA_EXHAUSTED: 'Wait for the limit to reset, add credit, or choose another --provider.',
    MODEL_UNKNOWN: 'Name a model that it has with --model, and check its base URL.',
    MODEL_UNREACHABLE: "Check the network, and the base URL in the agent's own settings.",
  }[fatal]
  const advice = `${diagnostic} ${remedy}`
  return { stopReason: 'error', diagnostic: advice, fatal: { code: fatal, message: advice } }
}
