// Two vendors' models answer alone, then each judges the other's answer. args: the question
const JUDGEMENT = {
  type: 'object',
  properties: { agree: { type: 'boolean' }, why: { type: 'string' } },
  required: ['agree', 'why'],
}

const pairs = [
  { author: 'first', judge: 'second' },
  { author: 'second', judge: 'first' },
]
const answers = await pipeline(pairs, async ({ author, judge }) => {
  const answer = await agent(args, { label: `${author} answers`, agentType: author })
  if (answer === null) return { author, answer, judgement: null }
  const judgement = await agent(
    `Check this answer against the code.\n\nQuestion: ${args}\n\nAnswer: ${answer}`,
    {
      label: `${judge} judges`,
      agentType: judge,
      schema: JUDGEMENT,
    },
  )
  return { author, answer, judgement }
})
return { agreed: answers.every(({ judgement }) => judgement?.agree === true), answers }
