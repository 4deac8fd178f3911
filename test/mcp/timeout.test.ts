import { expect, test } from 'vitest'
import { HANG } from '../support/delegation.ts'
import { hostWith } from './host.ts'

test('--timeout ends a subagent of each kind, and says so', async () => {
  const host = await hostWith(() => HANG, ['--timeout', '300ms', '--config', 'c.json'], {
    files: { 'c.json': JSON.stringify({ delegation: { tools: { once: { backgroundMode: 'one-shot' } } } }) },
  })
  const task = (run_in_background) => ({ description: 'a', prompt: 'a', run_in_background })
  const late = expect.stringContaining('It ran out of time: --timeout is')

  await expect(host.call('subagent', task(false))).rejects.toMatchObject({ message: late })
  await host.call('subagent', task(true))
  expect(await host.allNotices()).toMatchObject([{ outcome: 'error', diagnostic: late }])
  const { jobId } = await host.call('once', task(true))
  const { job } = await host.collect({ tool: 'job_output', job_id: jobId, wait: true })
  expect(job).toMatchObject({ status: 'failed', detail: late })
})
