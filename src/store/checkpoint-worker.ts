import { existsSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { DatabaseSync } from '@photostructure/sqlite'
import type { CheckpointData } from './checkpointer.ts'

const { path, busy } = workerData as CheckpointData

function checkpoint(): void {
  const db = new DatabaseSync(path)
  try {
    db.exec('PRAGMA wal_checkpoint(PASSIVE)')
  } finally {
    db.close()
  }
}

parentPort?.on('message', (command: 'checkpoint' | 'close') => {
  if (command === 'close') return parentPort?.close()
  try {
    if (existsSync(path)) checkpoint()
  } finally {
    Atomics.store(busy, 0, 0)
    Atomics.notify(busy, 0)
  }
  parentPort?.postMessage('done')
})
