import {
  chmodSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import fc from 'fast-check'
import { afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { catchUpWithChanges, FolderWatch } from '../../src/shell-sandbox/survey/folder-watch.ts'
import { Surveyor } from '../../src/shell-sandbox/survey/surveyor.ts'
import { surveyArea } from '../../src/shell-sandbox/survey/thread.ts'
import { tempFolder, writeFiles } from '../support/folders.ts'

afterEach(() => {
  vi.useRealTimers()
  vi.restoreAllMocks()
})

const areaAt = (top) => ({ top, workspace: top, home: '/none', skipped: [] })
const secretsIn = (top, { secretFiles }) => secretFiles.map((path) => path.slice(top.length + 1)).sort()

/** Surveys in this thread, which hears of no change while a test is busy. */
function secretsSeenIn(top) {
  const surveyor = new Surveyor(areaAt(top))
  onTestFinished(() => surveyor.close())
  return () => catchUpWithChanges().then(() => secretsIn(top, surveyor.survey()))
}

test('after any changes, a repeated survey finds the secrets that are there', async () => {
  const folder = fc.array(fc.constantFrom('a', 'b'), { maxLength: 3 }).map((names) => join('top', ...names))
  const change = fc.tuple(fc.constantFrom('secret', 'plain', 'remove', 'move', 'swap'), folder, folder)
  const property = fc.asyncProperty(fc.array(fc.array(change, { maxLength: 4 })), async (rounds) => {
    const root = tempFolder({ 'top/a/a/a/plain': '', 'top/b/b/b/.env': '' })
    const [top, aside] = [join(root, 'top'), join(root, 'aside')]
    const changes = {
      secret: (path) => writeFiles(path, { '.env': '' }),
      plain: (path) => writeFiles(path, { plain: '' }),
      remove: (path) => rmSync(path, { recursive: true }),
      move: renameSync,
      swap(path, other) {
        renameSync(path, aside)
        renameSync(other, path)
        renameSync(aside, other)
      },
    }
    for (const round of [[], ...rounds]) {
      for (const [kind, ...paths] of round) {
        try {
          changes[kind](...paths.map((path) => join(root, path)))
        } catch {
          // A change that makes no sense here, such as moving a folder into itself.
          rmSync(aside, { recursive: true, force: true })
        }
      }
      mkdirSync(top, { recursive: true })
      const there = readdirSync(top, { recursive: true }).filter((path) => path.endsWith('.env'))
      expect(secretsIn(top, await surveyArea(areaAt(top)))).toEqual(there.sort())
    }
  })
  await fc.assert(property, { seed: 3, numRuns: 100 })
})

test('an area that is replaced along with a folder above it is surveyed afresh', async () => {
  const root = tempFolder({ 'above/top/a/plain': '' })
  const secrets = secretsSeenIn(join(root, 'above/top'))
  expect(await secrets()).toEqual([])
  renameSync(join(root, 'above'), join(root, 'old'))
  writeFiles(root, { 'above/top/a/.env': '' })
  expect(await secrets()).toEqual(['a/.env'])
})

test.each(['000', '300', '600'])(
  'a folder of mode %s is hidden whole, since a command could open it up',
  async (mode) => {
    // Nothing is locked for root.
    if (process.getuid() === 0) {
      process.seteuid(65534)
      onTestFinished(() => process.seteuid(0))
    }
    const top = tempFolder({ 'a/.env': '', 'a/b/.env': '' })
    const surveyor = new Surveyor(areaAt(top))
    onTestFinished(() => surveyor.close())
    surveyor.survey()
    chmodSync(join(top, 'a'), mode)
    await catchUpWithChanges()
    const survey = surveyor.survey()
    chmodSync(join(top, 'a'), 0o700)
    expect(survey).toMatchObject({ secretFolders: [join(top, 'a')], secretFiles: [] })
  },
)

test('a flood of changes, more than the kernel can queue, hides no later one', async () => {
  const top = tempFolder({ 'busy/0': '', 'busy/1': '', 'quiet/plain': '' })
  const secrets = secretsSeenIn(top)
  expect(await secrets()).toEqual([])
  // The kernel folds reports that are alike and follow each other.
  for (let count = 0; count < 20_000; count++) utimesSync(join(top, `busy/${count % 2}`), 0, 0)
  writeFiles(top, { 'quiet/.env': '' })
  expect(await secrets()).toEqual(['quiet/.env'])
})

test('closing more watches than the kernel can queue hides no change from a watch that begins next', async () => {
  const top = tempFolder({ 'quiet/plain': '' })
  const many = Array.from({ length: 17_000 }, (_, index) => {
    // Files are quicker to make than folders, and their watches are the same to the kernel.
    writeFileSync(join(top, `${index}`), '')
    return FolderWatch.start(join(top, `${index}`), () => {})
  })
  await nextTurn()
  // They close in the turn in which it would be done.
  setImmediate(() => many.forEach((watch) => watch?.stop()))
  await catchUpWithChanges()
  const watch = FolderWatch.start(join(top, 'quiet'), () => {})
  onTestFinished(() => watch?.stop())
  writeFiles(top, { 'quiet/.env': '' })
  await catchUpWithChanges()
  expect(watch?.changed).not.toEqual(new Set())
})

test('where nothing can be watched, a survey sees every change, even one that hides its time', async () => {
  vi.spyOn(FolderWatch, 'start').mockReturnValue(undefined)
  // Long after the last change, every folder's listing is remembered.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 })
  const top = tempFolder({ 'a/b/plain': '', 'a/old.pem': '', 'swap/plain': '', 'c/other/.env': '' })
  const secrets = secretsSeenIn(top)
  expect(await secrets()).toEqual(['a/old.pem', 'c/other/.env'])

  const probe = tempFolder()
  const made = statSync(probe).ctimeMs
  while (statSync(probe).ctimeMs === made) chmodSync(probe, 0o700)

  const { atime, mtime } = statSync(join(top, 'a/b'))
  writeFiles(top, { 'a/b/.env': '' })
  utimesSync(join(top, 'a/b'), atime, mtime)
  for (const path of ['a/old.pem', 'swap']) rmSync(join(top, path), { recursive: true })
  renameSync(join(top, 'c/other'), join(top, 'swap'))
  mkdirSync(join(top, 'c/other'))
  expect(await secrets()).toEqual(['a/b/.env', 'swap/.env'])
})

test('a write to a file changes the stamp', async () => {
  const top = tempFolder({ 'a/b/plain': '' })
  const { stamp } = await surveyArea(areaAt(top))
  writeFiles(top, { 'a/b/plain': 'more' })
  expect((await surveyArea(areaAt(top))).stamp).not.toBe(stamp)
})
