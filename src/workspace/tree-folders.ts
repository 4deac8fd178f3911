import { join } from 'node:path'
import { removeAndTell } from './worktree-finish.ts'
import { WorktreeFolder, type WorktreeSource } from './worktree-folder.ts'
import { treesFolder } from './worktree-note.ts'

/** With more idle folders than this, the one that was used longest ago goes to the next tree that needs one. */
const MAX_IDLE = 4
/** A folder in which `setup` has run, or packages were installed, cannot go to another tree and is costly to make again. */
const MAX_IDLE_COSTLY = 32

export interface FolderRequest {
  /** The same in every resume. It begins with the id of the first run. */
  name: string
  commit: string
  /** The commit that the tree began at. */
  startedAt: string
  /** It is for a command whose changes are taken back. */
  isForCheck?: boolean
  /** Runs in a folder that has just been made. */
  setup?: (cwd: string) => Promise<void>
}

/** A tree's folder, for one step. */
export interface OpenFolder {
  folder: WorktreeFolder
  cwd: string
  release(): void
}

interface Slot {
  ready: Promise<WorktreeFolder>
  users: number
  isCostly: boolean
}

/**
 * The folders of a run's named trees. A tree is its commit, and has a folder only when a step needs one. Handing an
 * idle folder on rewrites only the files that differ, so many trees take little more time and disk than a few.
 */
export class TreeFolders {
  readonly #source: WorktreeSource
  /** By name. The one that was used longest ago comes first. */
  readonly #slots = new Map<string, Slot>()
  /** By name: folders that are being removed or handed on. */
  readonly #leaving = new Map<string, Promise<unknown>>()
  /** By folder. Told only at the end, since kept files go back into a tree's next folder. */
  readonly #notices = new Map<string, string>()

  constructor(source: WorktreeSource) {
    this.#source = source
  }

  /** Steps that use one tree at the same time must ask for the same commit. */
  async open(request: FolderRequest): Promise<OpenFolder> {
    const { name } = request
    const known = this.#slots.get(name)
    const ready = known ? this.#move(known.ready, request) : this.#obtain(request)
    const slot = known ?? { ready, users: 0, isCostly: request.setup !== undefined }
    slot.ready = ready
    let folder: WorktreeFolder | undefined
    this.#slots.set(name, slot)
    slot.users++
    const release = (): void => {
      slot.users--
      if (folder?.hasInstalls) slot.isCostly = true
      if (this.#slots.get(name) === slot && this.#slots.delete(name)) this.#slots.set(name, slot)
    }
    try {
      folder = await ready
      return { folder, cwd: await folder.enter(this.#source), release }
    } catch (error) {
      release()
      if (slot.users === 0) this.discard(name)
      throw error
    }
  }

  /** Removes a tree's folder, so that its next step gets a new one. */
  discard(name: string): void {
    void this.#leave(name, (folder) => removeAndTell(folder, (message) => this.#notice(folder.path, message)))
  }

  /** Leaves a tree's folder on disk, since it holds work that could not be committed. */
  abandon(name: string): void {
    this.#slots.delete(name)
  }

  /** Removes every folder, and gives what the operator should be told. */
  async close(): Promise<string[]> {
    for (const name of this.#slots.keys()) this.discard(name)
    await Promise.all(this.#leaving.values())
    return [...this.#notices.values()]
  }

  async #move(ready: Promise<WorktreeFolder>, request: FolderRequest): Promise<WorktreeFolder> {
    const folder = await ready
    try {
      // No watch hears of a write through a memory map or a hard link, so git has the last word.
      if (folder.isRevertDue && !request.isForCheck) await folder.revert()
    } catch {
      return this.#makeAgain(folder, request)
    }
    return folder.head === request.commit ? folder : this.#checkOut(folder, request)
  }

  async #checkOut(folder: WorktreeFolder, request: FolderRequest): Promise<WorktreeFolder> {
    try {
      await folder.checkOut(request.commit)
    } catch {
      // Something that is not committed is in the way. A new folder gets it back, on top of the commit.
      return this.#makeAgain(folder, request)
    }
    return this.#restore(folder, request)
  }

  async #makeAgain(folder: WorktreeFolder, request: FolderRequest): Promise<WorktreeFolder> {
    await folder.remove()
    return this.#make(request)
  }

  async #obtain(request: FolderRequest): Promise<WorktreeFolder> {
    const left = this.#leaving.get(request.name)
    const idle = (isCostly: boolean) =>
      [...this.#slots].filter(([, slot]) => slot.users === 0 && slot.isCostly === isCostly)
    for (const [name] of idle(true).slice(0, -MAX_IDLE_COSTLY)) this.discard(name)
    const [donor] = request.setup ? [] : idle(false).slice(0, -MAX_IDLE)
    if (!donor) return Promise.resolve(left).then(() => this.#make(request))

    const handed = this.#leave(donor[0], async (folder) => {
      await left
      const old = folder.path
      try {
        this.#notice(old, await folder.handOver(this.#pathOf(request.name)))
        return folder
      } catch {
        await removeAndTell(folder, (message) => this.#notice(old, message))
        return undefined
      }
    })
    const [folder] = await Promise.all([handed, left])
    return folder ? this.#checkOut(folder, request) : this.#make(request)
  }

  async #make(request: FolderRequest): Promise<WorktreeFolder> {
    const folder = await WorktreeFolder.make(this.#source, this.#pathOf(request.name), request.commit)
    try {
      if (request.setup) {
        await request.setup(await folder.enter(this.#source))
        await folder.markSetUp()
      }
      return await this.#restore(folder, request)
    } catch (error) {
      await removeAndTell(folder, (message) => this.#notice(folder.path, message))
      throw error
    }
  }

  async #restore(folder: WorktreeFolder, { startedAt }: FolderRequest): Promise<WorktreeFolder> {
    await folder.restoreWork(startedAt)
    this.#notices.delete(folder.path)
    return folder
  }

  /** Takes a folder from its tree. Never rejects. */
  #leave<Result>(
    name: string,
    work: (folder: WorktreeFolder) => Promise<Result>,
  ): Promise<Result | undefined> {
    const slot = this.#slots.get(name)
    this.#slots.delete(name)
    const leaving = Promise.resolve(slot?.ready.then(work, () => undefined))
    this.#leaving.set(name, leaving)
    return leaving
  }

  #notice(path: string, message: string | undefined): void {
    if (message) this.#notices.set(path, message)
  }

  #pathOf(name: string): string {
    return join(treesFolder(this.#source.home), name)
  }
}
