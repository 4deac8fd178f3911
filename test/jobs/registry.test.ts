import { describe, expect, test, vi } from 'vitest'
import { JobRegistry } from '../../src/jobs/registry.ts'
import { gate } from '../support/delegation.ts'

function setUp(delegation = {}) {
  const jobs = new JobRegistry({ delegation })
  const owner = jobs.attach('a')
  const start = async ({ work = {}, ...spec } = {}) => {
    const done = gate()
    const cancel = vi.fn()
    const run = () => ({ cancel, done, ...work })
    const { id } = await jobs.start({ kind: 'task', label: 'work', owner: 'a', run, ...spec })
    const end = async (outcome = { status: 'completed' }) => {
      done.open(outcome)
      await done
    }
    return { id, cancel, done, end }
  }
  return { jobs, owner, start }
}

const A = { owner: 'a' }

describe('states', () => {
  test('a job runs, stops and ends as its work says, even after a kill', async () => {
    const { jobs, start } = setUp()
    const { id, cancel, end } = await start()
    expect(jobs.get(id, A)).toEqual({
      id,
      kind: 'task',
      label: 'work',
      status: 'running',
      startedAt: expect.any(Number),
    })
    expect(jobs.kill(id, { ...A, reason: 'enough' })).toMatchObject({
      outcome: 'cancellation-requested',
      job: { status: 'stopping' },
    })
    expect(cancel.mock.calls).toEqual([['enough']])
    await end({ status: 'completed', detail: 'just in time' })
    expect(jobs.kill(id, A)).toMatchObject({
      outcome: 'already-finished',
      job: { status: 'completed', detail: 'just in time', finishedAt: expect.any(Number) },
    })
  })

  test('a cancel that throws changes nothing', async () => {
    const { jobs, owner, start } = setUp()
    const { id, end } = await start({ work: { cancel: () => JSON.parse('') } })
    expect(() => jobs.kill(id, A)).toThrow(SyntaxError)
    expect(jobs.get(id, A).status).toBe('running')
    await end()
    expect(owner.takeFinished()).toHaveLength(1)
  })

  test('work that rejects, or gives no status, has failed', async () => {
    const { jobs, start } = setUp()
    const [first, second] = [await start(), await start()]
    first.done.fail(new Error('broke'))
    await second.end(null)
    expect(jobs.list(A)).toMatchObject([{ status: 'failed', detail: 'broke' }, { status: 'failed' }])
  })

  test('ids count per kind across owners, and a start that fails uses none', async () => {
    const { jobs, start } = setUp()
    jobs.attach('b')
    await expect(start({ run: () => JSON.parse('') })).rejects.toThrow(SyntaxError)
    await expect(start({ run: async () => ({}) })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' })
    const started = [await start(), await start({ kind: 'other' }), await start({ owner: 'b' })]
    expect(started.map(({ id }) => id)).toEqual(['task-1', 'other-1', 'task-2'])
  })
})

describe('owners', () => {
  test('only an attached owner can start a job', async () => {
    const run = vi.fn()
    await expect(setUp().start({ owner: 'stranger', run })).rejects.toMatchObject({ code: 'UNAUTHORIZED' })
    expect(run).not.toHaveBeenCalled()
  })

  test.each([{ owner: 'b' }, {}])(
    'the caller %j cannot see, read, wait for or kill the job of another',
    async (caller) => {
      const { jobs, start } = setUp()
      jobs.attach('b')
      const { id, cancel } = await start()
      for (const verb of ['get', 'read', 'wait', 'kill']) {
        await expect(async () => jobs[verb](id, caller)).rejects.toMatchObject({ code: 'UNAUTHORIZED' })
      }
      expect(jobs.list(caller)).toEqual([])
      expect(cancel).not.toHaveBeenCalled()
    },
  )

  test('a job without an owner is open to all', async () => {
    const { jobs, start } = setUp()
    const { id } = await start({ owner: undefined })
    expect(jobs.list(A)).toMatchObject([{ id }])
    expect(jobs.kill(id, { owner: 'anyone' }).outcome).toBe('cancellation-requested')
  })

  test.each(['a', undefined])(
    'the eleventh job of %s is refused before it starts, and stopping ones count',
    async (owner) => {
      const { jobs, start } = setUp()
      const ten = Array.from({ length: 10 }, () => start({ owner }))
      const run = vi.fn()
      await expect(start({ owner, run })).rejects.toMatchObject({ code: 'JOB_LIMIT' })
      const [first] = await Promise.all(ten)
      jobs.kill(first.id, { owner })
      await expect(start({ owner, run })).rejects.toMatchObject({ code: 'JOB_LIMIT' })
      jobs.attach('b')
      expect((await start({ owner: 'b' })).id).toBe('task-11')
      await first.end({ status: 'killed' })
      expect((await start({ owner })).id).toBe('task-12')
      expect(run).not.toHaveBeenCalled()
    },
  )
})

describe('output', () => {
  test('a stream is read once, and the final output again and again', async () => {
    const { jobs, start } = setUp()
    const chunks = ['one', 'two']
    const { id, end } = await start({ work: { readOutput: () => chunks.splice(0).join(' ') } })
    expect([jobs.read(id, A).text, jobs.read(id, A).text]).toEqual(['one two', ''])
    await end({ status: 'failed', output: 'evidence' })
    expect([jobs.read(id, A).text, jobs.read(id, A).text]).toEqual(['evidence', 'evidence'])
  })

  test('a byte limit keeps the tail, in whole characters', async () => {
    const { jobs, start } = setUp()
    const { id, end } = await start({ outputLimitBytes: 5 })
    await end({ status: 'completed', output: 'start ééé' })
    expect(jobs.read(id, A).text).toBe('éé')
  })

  test('a wait that times out, is clamped or is aborted spares the job', async () => {
    const { jobs, start } = setUp({ maxWaitTimeoutMs: 5 })
    const { id, cancel } = await start()
    expect((await jobs.wait(id, { ...A, timeoutMs: Infinity })).status).toBe('running')
    const controller = new AbortController()
    const waiting = jobs.wait(id, { ...A, signal: controller.signal })
    controller.abort(new Error('left'))
    await expect(waiting).rejects.toThrow('left')
    expect(cancel).not.toHaveBeenCalled()
  })
})

describe('notices', () => {
  test('a finished job is announced once, even after a wait that timed out', async () => {
    const { jobs, owner, start } = setUp()
    const { id, end } = await start()
    await jobs.wait(id, { ...A, timeoutMs: 0 })
    await end()
    expect(owner.takeFinished()).toMatchObject([{ id, status: 'completed' }])
    expect(owner.takeFinished()).toEqual([])
  })

  test('a kill, a pending wait, a read of the end and teardown each suppress it', async () => {
    const { jobs, owner, start } = setUp()
    const [killed, awaited, read, last] = [await start(), await start(), await start(), await start()]
    jobs.kill(killed.id, A)
    const waiting = jobs.wait(awaited.id, A)
    await Promise.all([killed.end(), awaited.end(), read.end(), waiting])
    jobs.read(read.id, A)
    expect(owner.hasFinished).toBe(false)
    const disposal = owner.dispose()
    await last.end()
    expect(owner.hasFinished).toBe(false)
    await disposal
  })
})

describe('teardown', () => {
  test('it cancels the jobs, refuses new ones, waits, and deletes the records', async () => {
    const { jobs, owner, start } = setUp()
    const { id, cancel, end } = await start()
    const disposed = vi.fn()
    const disposal = owner.dispose().then(disposed)
    await expect(start()).rejects.toMatchObject({ code: 'DRAINING' })
    expect(cancel).toHaveBeenCalledOnce()
    expect(disposed).not.toHaveBeenCalled()
    await end({ status: 'killed' })
    await disposal
    expect(() => jobs.get(id, A)).toThrow('There is no job')
  })

  test('it reaches a job that was still starting', async () => {
    const { owner, start } = setUp()
    const [begun, done] = [gate(), gate()]
    const cancel = vi.fn(() => done.open({ status: 'killed' }))
    const starting = start({ run: () => begun })
    const disposal = owner.dispose()
    begun.open({ cancel, done })
    await Promise.all([starting, disposal])
    expect(cancel).toHaveBeenCalledOnce()
  })

  test.each([
    ['outlasts the deadline', {}, 'did not stop within 10 ms'],
    ['cannot be cancelled', { cancel: () => JSON.parse('') }, 'could not be cancelled'],
  ])('a job that %s has failed, for good, and is reported', async (_how, work, words) => {
    const { jobs, start } = setUp({ teardownTimeoutMs: 10 })
    const { id } = await start({ work })
    const waiting = jobs.wait(id, A)
    await expect(jobs.close()).rejects.toMatchObject({
      code: 'TEARDOWN_FAILED',
      message: expect.stringContaining(words),
    })
    expect((await waiting).status).toBe('failed')
  })
})
