import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { split } from 'shlex'
import { expect, it, onTestFinished } from 'vitest'
import { newUser } from '../support/cli.ts'
import { git, tempRepo } from '../support/folders.ts'
import { startModelServer } from '../support/model-server.ts'

const PAGE = readFileSync(new URL('../../docs/cookbook.md', import.meta.url), 'utf8')
const call = (name, input) => ({ toolCalls: [{ name, input }] })
const submit = (input) => call('structured_output', input)

/** Saves a section's script and config in a repository, and runs the section's command there. */
async function cook(title, files, model, edit = (command) => command) {
  const section = PAGE.split(/^## /m).find((text) => text.startsWith(title))
  const block = (language) => new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(section)?.[1]
  const [, ...words] = split(edit(block('sh')))
  const server = await startModelServer(model)
  onTestFinished(() => server.close())
  const cwd = tempRepo({ ...files, [words[1]]: block('js'), 'vendors.json': block('json') ?? '{}' })
  return { ...(await newUser({ cwd, env: server.env }).json(words)), cwd }
}

it('fans out and verifies, and keeps a failed file in the result', async () => {
  const { value } = await cook('Fan out', {}, ({ prompt }) => {
    if (prompt.includes('src/b.js')) return { finish: 'refusal', text: 'No.' }
    return submit(
      prompt.includes('refute') ? { holds: prompt.includes('ENOENT') } : { claims: ['ENOENT', 'EPIPE'] },
    )
  })
  expect(value).toEqual([
    {
      file: 'src/a.js',
      claims: [
        { claim: 'ENOENT', holds: true },
        { claim: 'EPIPE', holds: false },
      ],
    },
    { file: 'src/b.js', failed: true },
  ])
})

it.each([
  ['passes once it is fixed', 'good', { status: 'passed', fixes: 1 }],
  ['gives up at its bound', 'still bad', { status: 'gave up', fixes: 3 }],
])('the fix loop %s', async (_ending, content, expected) => {
  const model = ({ prompt, toolResults }) => {
    if (toolResults.length === 0) return call('read', { path: 'state.txt' })
    if (prompt.includes('whether it passes'))
      return submit({ passed: toolResults[0].text.includes('good'), problems: 'Bad.' })
    return toolResults.length === 1 ? call('write', { path: 'state.txt', content }) : 'Fixed.'
  }
  // This model runs no command, and a machine without a shell sandbox would refuse the grant.
  const { value } = await cook('A bounded', { 'state.txt': 'bad' }, model, (command) =>
    command.replace(',shell', ''),
  )
  expect(value).toMatchObject(expected)
})

it('migrates each folder on a branch of its own, and leaves the working tree alone', async () => {
  const files = { 'api/i.js': 'var a', 'web/i.js': 'var a' }
  const { branches, cwd } = await cook('A migration', files, ({ prompt, toolResults }) => {
    const path = `${/change in (\w+)/.exec(prompt)[1]}/i.js`
    return [call('read', { path }), call('write', { path, content: 'const a' }), 'Changed.'][
      toolResults.length
    ]
  })
  const changed = branches.map(({ branch }) => git(cwd, 'diff', '--name-only', 'main', branch))
  expect(changed.sort()).toEqual(['api/i.js', 'web/i.js'])
  expect(git(cwd, 'status', '--short')).toBe('')
  expect(readFileSync(join(cwd, 'api/i.js'), 'utf8')).toBe('var a')
})

it("has each vendor judge the other's answer", async () => {
  const { value } = await cook('Two vendors', {}, ({ protocol, prompt }) =>
    prompt.includes('Check this')
      ? submit({ agree: protocol === 'anthropic', why: protocol })
      : `Says ${protocol}`,
  )
  expect(value).toEqual({
    agreed: false,
    answers: [
      { author: 'first', answer: 'Says anthropic', judgement: { agree: false, why: 'responses' } },
      { author: 'second', answer: 'Says responses', judgement: { agree: true, why: 'anthropic' } },
    ],
  })
})
