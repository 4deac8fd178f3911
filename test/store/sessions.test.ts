import { expect, onTestFinished, test } from 'vitest'
import { Inbox } from '../../src/store/inbox.ts'
import { Store } from '../../src/store/store.ts'
import { tempFolder } from '../support/folders.ts'

function openStore(home = tempFolder()) {
  const store = new Store(home)
  onTestFinished(() => store.close())
  const add = (id, { at, ...facts } = {}) => {
    store.sessions.create({ id, kind: 'root', workspace: '/w', createdAt: 1, descriptor: {}, ...facts })
    if (at) store.sessions.append(id, [{ type: 'user', text: 'hi', at }])
  }
  return { store, add }
}

test('a session has one holder, until it lets go or dies', () => {
  const { store: first, add } = openStore()
  const { store: second } = openStore(first.home)
  add('s')
  const claim = (store) => store.sessions.claim('s', store.presence)
  expect([claim(first), claim(first), claim(second)]).toEqual([true, false, false])
  first.sessions.release('s')
  expect([claim(second), claim(first)]).toEqual([true, false])
  second.close()
  expect(claim(first)).toBe(true)
})

test('the latest root is the one of this workspace that was spoken to last', () => {
  const { store, add } = openStore()
  add('old', { at: 2 })
  add('new', { at: 3 })
  store.sessions.append('old', [{ type: 'user', text: 'again', at: 4 }])
  add('elsewhere', { at: 5, workspace: '/other' })
  add('child', { at: 6, kind: 'continuable' })
  expect(store.sessions.latestRoot('/w').id).toBe('old')
})

test('prune deletes old trees whole, and spares those that are held, recent or of a run', () => {
  const { store, add } = openStore()
  const child = (id, parentId, at = 2) => add(id, { kind: 'continuable', parentId, at })
  for (const id of ['old', 'held', 'recent']) add(id, { at: 2 })
  child('old-child', 'old')
  child('old-grandchild', 'old-child')
  child('held-child', 'held')
  child('recent-child', 'recent', 100)
  child('orphan', 'a-connection')
  add('of-a-run', { kind: 'one-shot', runId: 'run' })
  store.sessions.claim('held-child', store.presence)
  const inbox = new Inbox(store.db, 'old-child', 'message')
  inbox.add('waiting')
  const prune = (options) => store.sessions.prune(store.presence, { before: 50, ...options })

  expect(prune({ workspace: '/other' })).toEqual([])
  expect(prune({ dryRun: true })).toEqual(['old', 'orphan'])
  expect(prune()).toEqual(['old', 'orphan'])
  const left = store.db.all('SELECT id FROM sessions ORDER BY id').map(({ id }) => id)
  expect(left).toEqual(['held', 'held-child', 'of-a-run', 'recent', 'recent-child'])
  expect([inbox.size, store.sessions.transcript('old-grandchild')]).toEqual([0, []])
})

test('an inbox keeps order and any text, and keeps a message that could not be used', () => {
  const { store } = openStore()
  const inbox = new Inbox(store.db, 's', 'message')
  new Inbox(store.db, 's', 'notice').add('other kind')
  for (const text of ['a\0b', 'second']) inbox.add(text)
  expect(() => inbox.take(1, () => JSON.parse(''))).toThrow('JSON')
  expect(inbox.take(1, (bodies) => bodies)).toEqual(['a\0b'])
  expect(inbox.size).toBe(1)
})
