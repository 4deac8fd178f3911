import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Store } from '../../src/store/store.ts'
import { tempFolder } from '../support/folders.ts'
import { openRuntime } from '../support/runtime.ts'

test('the store is private to its user', async () => {
  const home = join(tempFolder(), 'new', 'state')
  await (await openRuntime({ home })).run("await agent('say a')")
  const modes = ['.', ...readdirSync(home)].map((name) => [name, statSync(join(home, name)).mode & 0o077])
  expect(modes.length).toBeGreaterThan(3)
  expect(modes.filter(([, others]) => others !== 0)).toEqual([])
})

test('a store of a later format is refused, with the remedy', () => {
  const home = tempFolder()
  const store = new Store(home)
  store.db.run('PRAGMA user_version = 99')
  store.close()
  expect(() => new Store(home)).toThrow(/format 99.*Upgrade Fanfold/)
})

test('a file that is no store is named, and left alone', () => {
  const home = tempFolder({ 'fanfold.db': 'my notes '.repeat(100) })
  expect(() => new Store(home)).toThrow(/fanfold\.db.*FANFOLD_HOME/)
  expect(statSync(join(home, 'fanfold.db')).size).toBe(900)
})

test('two runtimes in one process see each other as alive', async () => {
  const first = await openRuntime()
  const second = await openRuntime(first.place)
  const run = await first.start("await agent('hang')")
  await expect(second.runtime.workflows.resume(run.id)).rejects.toMatchObject({ code: 'RUN_LIVE' })
  expect(await second.runtime.workflows.cancel(run.id, 'from afar')).toMatchObject({
    stopReason: 'cancelled',
    error: 'from afar',
  })
})
