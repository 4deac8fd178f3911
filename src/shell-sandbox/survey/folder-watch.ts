import { type FSWatcher, statfsSync, watch } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { kernelFile } from '../kernel-file.ts'

/**
 * Linux queues the report of a change before the call that makes it returns, on a file system that no other machine
 * writes to. These are the types, as `statfs` gives them, of ext2 to ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
 */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630]

/** The user's editor and other programs need the rest. It is 0 on other systems, where nothing is watched. */
const MAX_WATCHES = Number(kernelFile('sys/fs/inotify/max_user_watches')) / 4

/** Node does not say when the queue of reports has overflowed. So they are counted, and well before that no watch is trusted. */
const MAX_REPORTS = Math.ceil(Number(kernelFile('sys/fs/inotify/max_queued_events')) / 2)

const watches = new Set<FolderWatch>()
let reports = 0
let closed = 0
let mounts = ''

/** Hears of changes to what one folder holds directly. All watches of a thread share one queue, so nothing else may watch there. */
export class FolderWatch {
  /** The names that have changed since it began. Absent once it has stopped, when anything may have. */
  changed: Set<string> | undefined = new Set()
  readonly #watcher: FSWatcher
  readonly #onChange: () => void

  /** Nothing if the folder cannot be watched, or a watch could miss changes there. `onChange` also hears of its stop. */
  static start(folder: string, onChange: () => void): FolderWatch | undefined {
    if (watches.size >= MAX_WATCHES) return undefined
    try {
      return LOCAL_FILE_SYSTEMS.includes(statfsSync(folder).type)
        ? new FolderWatch(folder, onChange)
        : undefined
    } catch {
      return undefined
    }
  }

  private constructor(folder: string, onChange: () => void) {
    this.#onChange = onChange
    this.#watcher = watch(folder, (_, name) => {
      this.changed?.add(name ?? '')
      onChange()
      countReport()
    }).on('error', () => this.stop())
    watches.add(this)
  }

  stop(): void {
    if (!watches.delete(this)) return
    this.changed = undefined
    this.#onChange()
    // The reports that are queued for it must still be counted, and closing it queues one more.
    setImmediate(() => {
      this.#watcher.close()
      closed++
      countReport()
    })
  }
}

/** Resolves once the watches have heard of every change that was made before the call. */
export async function catchUpWithChanges(): Promise<void> {
  // Between two turns of the event loop, all that is queued is read. Watches that close after that can fill it again.
  let closedBefore
  do {
    closedBefore = closed
    await nextTurn()
    await nextTurn()
  } while (closed !== closedBefore)
  reports = 0
  // No watch hears of a file system that is mounted over its folder.
  const before = mounts
  mounts = kernelFile('self/mountinfo')
  if (mounts !== before) stopAll()
}

function countReport(): void {
  if (++reports === MAX_REPORTS) stopAll()
}

function stopAll(): void {
  for (const one of watches) one.stop()
}
