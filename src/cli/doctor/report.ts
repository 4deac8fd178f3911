/** `unavailable` is a gap that only some uses meet. A `problem` would stop a run as it is set up now. */
export type Status = 'ok' | 'unavailable' | 'problem'

export interface Finding {
  version?: string
  detail?: string
  /** What closes the gap. Its presence marks one. */
  fix?: string
}

export interface Check extends Finding {
  group: 'setup' | 'providers' | 'tools'
  name: string
  status: Status
}

export interface Report {
  /** No check is a `problem`. */
  ok: boolean
  /** The provider that a run would use. */
  provider: string
  checks: Check[]
}

const TITLES = { setup: 'Set-up', providers: 'Providers', tools: 'Tools' }
const MARKS = { ok: 'ok', unavailable: '--', problem: '!!' }

export function formatReport({ ok, provider, checks }: Report): string {
  const width = Math.max(...checks.map(({ name }) => name.length))
  const indent = `\n${' '.repeat(width + 8)}`
  const line = ({ status, name, version, detail, fix }: Check): string => {
    const text = [[version, detail].filter(Boolean).join(', '), fix && `Fix: ${fix}`]
      .filter(Boolean)
      .join('\n')
    return `  ${MARKS[status]}  ${name.padEnd(width)}  ${text.replaceAll('\n', indent)}`.trimEnd()
  }
  const groups = Object.entries(TITLES).map(([group, title]) =>
    [title, ...checks.filter((check) => check.group === group).map(line)].join('\n'),
  )
  return [...groups, verdict(ok, provider, checks)].join('\n\n')
}

function verdict(ok: boolean, provider: string, checks: Check[]): string {
  if (ok) return `Ready to run with ${provider}. No model was contacted, so keys and logins are untried.`
  const usable = checks.filter(({ group, status }) => group === 'providers' && status === 'ok')
  const other = usable.every(({ name }) => name !== provider) && usable[0]
  return `Not ready to run with ${provider}: mend what is marked !!${other ? `, or use --provider ${other.name}` : ''}.`
}
