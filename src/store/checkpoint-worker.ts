import { existsSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { DatabaseSync } from '@photostructure/sqlite'

const path = workerData as string

parentPort?.on('message', (command: 'checkpoint' | 'close') => {
  if (command === 'close' || !existsSync(path)) return parentPort?.close()
  const db = new DatabaseSync(path)
  try {
    db.exec('PRAGMA wal_checkpoint(PASSIVE)')
  } finally {
    db.close()
  }
  parentPort?.postMessage('done')
})
