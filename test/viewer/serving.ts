import { onTestFinished, vi } from 'vitest'
import { Store } from '../../src/store/store.ts'
import { startViewer } from '../../src/viewer/server.ts'
import { tempFolder } from '../support/folders.ts'
import { startRecording } from './recording.ts'

export function openStore(home = tempFolder()) {
  const store = new Store(home)
  onTestFinished(() => store.close())
  return store
}

/** A viewer on a free port. `record` writes through a store of its own, as another process would. */
export async function serveViewer({ home = tempFolder(), port = 0 } = {}) {
  const store = openStore(home)
  const writing = openStore(home)
  const cancel = vi.fn()
  const viewer = await startViewer({ store, workflows: { cancel } }, port)
  onTestFinished(() => viewer.close())
  const link = new URL(viewer.url)
  return {
    ...viewer,
    store,
    writing,
    cancel,
    origin: link.origin,
    port: Number(link.port),
    token: link.searchParams.get('token'),
    record: (options) => startRecording(writing, options),
  }
}
