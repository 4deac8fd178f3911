import { z } from 'zod'
import type { Tool } from '../../agent/tool.ts'
import { jsonTool, pageOf, type ToolContext } from './context.ts'

const outputInput = z.strictObject({
  job_id: z.string(),
  wait: z.boolean().optional(),
  timeout_ms: z.number().nonnegative().optional(),
  offset: z.number().nonnegative().optional(),
})
const listInput = z.strictObject({})
const killInput = z.strictObject({ job_id: z.string(), reason: z.string().optional() })

export function jobTools({ parent, jobs, settings, host }: ToolContext): Tool[] {
  const owner = parent.scope.id
  const { waitTimeoutMs, maxWaitTimeoutMs } = settings
  return [
    jsonTool({
      name: 'job_output',
      description: `Read a job's status and output. wait: true blocks until it ends or timeout_ms (default ${waitTimeoutMs}) passes; the job goes on.`,
      input: outputInput,
      effect: 'observe',
      describe: ({ job_id }) => job_id,
      async run({ job_id, wait, timeout_ms = waitTimeoutMs, offset = 0 }, { signal }) {
        if (wait)
          await jobs.wait(job_id, { owner, timeoutMs: Math.min(timeout_ms, maxWaitTimeoutMs), signal })
        const { text, job } = jobs.read(job_id, { owner })
        // What a running job streamed is given once, so a part left out could not be read later.
        if (job.finishedAt === undefined) return { text, job }
        const { page, next } = host?.page(text, offset) ?? pageOf(text, offset, settings.maxResultChars)
        if (next === undefined) return { text: page, job }
        return { text: page, job, length: text.length, rest: { tool: 'job_output', job_id, offset: next } }
      },
    }),
    jsonTool({
      name: 'job_list',
      description: 'List your jobs.',
      input: listInput,
      effect: 'observe',
      run: () => jobs.list({ owner }),
    }),
    jsonTool({
      name: 'job_kill',
      description: 'Ask a job to stop. Nothing is rolled back.',
      input: killInput,
      effect: 'observe',
      describe: ({ job_id }) => job_id,
      run: ({ job_id, reason }) => jobs.kill(job_id, { owner, reason }),
    }),
  ]
}
