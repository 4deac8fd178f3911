// Works towards one objective in rounds. Each round is a fresh agent that sees only the objective, its round
// number and the previous round's report. The workspace is the memory.

const { objective, maxRounds = 256 } = args

const MAX_HANDOFF_CHARS = 16_384
const MAX_RESULT_CHARS = 16_384

const texts = (description) => ({ type: 'array', description, items: { type: 'string' } })
const REPORT = {
  type: 'object',
  properties: {
    status: { type: 'string', enum: ['complete', 'continue', 'blocked'] },
    summary: { type: 'string', description: 'What this round did, and where the work stands' },
    evidence: texts('What you ran or saw that shows it. At least one for "complete".'),
    nextSteps: texts('At least one for "continue". None for "complete".'),
    blocker: { type: 'string', description: 'What a person must resolve. An empty string unless "blocked".' },
  },
  required: ['status', 'summary', 'evidence', 'nextSteps', 'blocker'],
  additionalProperties: false,
  examples: [
    {
      status: 'complete',
      summary: 'What was done.',
      evidence: ['What shows it.'],
      nextSteps: [],
      blocker: '',
    },
  ],
}

phase('Rounds')
let last
for (let round = 1; round <= maxRounds; round++) {
  const report = await work(round)
  if (report === null)
    throw stopped(`The agent of round ${round} failed.`, 'Resume the run to try that round again.')
  const problem = problemWith(report)
  if (problem) {
    throw stopped(
      `The report of round ${round} is invalid: ${problem}.`,
      'The work is in the workspace: start a new run to go on.',
    )
  }
  last = report
  log(`Round ${round}: ${report.status}. ${oneLine(report.summary).slice(0, 300)}`)
  if (report.status !== 'continue') return ending(report.status, round)
}
return ending('budget-limited', maxRounds)

async function work(round) {
  const prompt = `You are one round in a loop of fresh agents that work towards one objective. You have no memory of earlier rounds, and the next will have none of you: only the workspace and your report carry over.

Objective:
${objective}

This is round ${round}.

Report of the previous round:
${last ? JSON.stringify(last, null, 1) : 'None: this is the first round.'}

Look at the workspace first, and trust it over the report. Do the most useful next piece of work, check it, and then report:
- "continue" if work remains. Give at least one next step.
- "complete" if the whole objective is met. Give evidence, and no next steps.
- "blocked" if nothing can go on without a person, for instance for lack of a tool or a permission. Say why in "blocker".
"blocker" is an empty string unless you are blocked. No other string may be empty, and none may start or end with white space. Keep the report under ${MAX_HANDOFF_CHARS} characters.`
  const label = `round ${round}`
  try {
    return await agent(prompt, { label, schema: REPORT })
  } catch (error) {
    if (error.code !== 'UNSUPPORTED_CAPABILITY') throw error
  }
  const answer = await agent(
    `${prompt}\n\nEnd with the report as one JSON object that fits this schema:\n${JSON.stringify(REPORT)}`,
    { label },
  )
  return answer === null ? null : lastObjectIn(answer)
}

function lastObjectIn(answer) {
  const starts = [...answer.matchAll(/\{\s*"/g)].map(({ index }) => index)
  for (const start of starts.slice(-50).reverse()) {
    try {
      return JSON.parse(answer.slice(start, answer.lastIndexOf('}') + 1))
    } catch {
      continue
    }
  }
}

function problemWith(report) {
  if (!report) return 'it is not a JSON object'
  const { status, summary, evidence, nextSteps, blocker } = report
  const isTrimmed = (value) => typeof value === 'string' && value === value.trim()
  const isText = (value) => isTrimmed(value) && value !== ''
  if (Object.keys(report).some((key) => !REPORT.required.includes(key))) return 'it has unknown fields'
  if (!REPORT.properties.status.enum.includes(status))
    return 'its status is not continue, complete or blocked'
  if (!isText(summary)) return 'the summary must be trimmed and not empty'
  if (![evidence, nextSteps].every((items) => Array.isArray(items) && items.every(isText))) {
    return 'evidence and nextSteps must be lists of strings that are trimmed and not empty'
  }
  if (!isTrimmed(blocker)) return 'the blocker must be a trimmed string'
  if (status === 'continue' && nextSteps.length === 0) return '"continue" needs a next step'
  if (status === 'complete' && evidence.length === 0) return '"complete" needs evidence'
  if (status === 'complete' && nextSteps.length > 0) return '"complete" allows no next steps'
  if (status === 'blocked' && !blocker) return '"blocked" needs a blocker'
  if (status !== 'blocked' && blocker) return 'only "blocked" may have a blocker'
  const { length } = JSON.stringify(report)
  if (length > MAX_HANDOFF_CHARS) return `it has ${length} characters, and the limit is ${MAX_HANDOFF_CHARS}`
}

function stopped(cause, remedy) {
  return new Error(`${cause} ${remedy}${last ? ` The last valid report: ${JSON.stringify(last)}` : ''}`)
}

function ending(status, roundsStarted) {
  const rounds = `${roundsStarted} round${roundsStarted === 1 ? '' : 's'}`
  const titles = {
    complete: `# Complete after ${rounds}\n\nThis is the last agent's own account. No other agent checked it.`,
    blocked: `# Blocked after ${rounds}\n\n**Blocker:** ${plain(last.blocker)}`,
    'budget-limited': `# Not finished after ${rounds}\n\nThe limit of rounds was reached with work left.`,
  }
  const section = (title, items) =>
    items.length > 0 && `## ${title}\n\n${items.map((item) => `- ${plain(item)}`).join('\n')}`
  const blocks = [
    titles[status],
    plain(last.summary),
    section('Evidence', last.evidence),
    section('Next steps', last.nextSteps),
  ]
  const report = blocks
    .filter(Boolean)
    .join('\n\n')
    .slice(0, MAX_RESULT_CHARS - 1)
  return { status, roundsStarted, lastReport: last, report: `${report}\n` }
}

/** A model's words as one line that Markdown shows as written. */
function plain(words) {
  return oneLine(words).replace(/[\\`*[\]<~]|^[#>+-]/g, '\\$&')
}

function oneLine(words) {
  return words.replace(/[\s\p{Cc}]+/gu, ' ')
}
