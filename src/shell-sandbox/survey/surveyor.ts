import { randomUUID } from 'node:crypto'
import { lstatSync, type Stats } from 'node:fs'
import { basename } from 'node:path'
import { versionOf } from '../file-version.ts'
import { FolderWatch } from './folder-watch.ts'
import { type Findings, type Listing, listingOf, type SurveyArea } from './listing.ts'

export interface Survey extends Findings {
  /** If two surveys have the same, nothing was written between them in the folders that they entered. */
  stamp: string
}

interface Folder {
  listing: Listing
  version: string | undefined
  watch: FolderWatch | undefined
}

interface Visit {
  path: string
  /** A watch follows its folder, so it speaks for a path only while no folder on that path is moved or locked. */
  isInPlace: boolean
  /** Only a watch on the folder above can tell that. */
  canWatch: boolean
}

/**
 * Surveys one area again and again, and reads only the folders that have changed. A watch tells which have not.
 * Without one, a folder's change time does, since it moves whenever a name in the folder comes or goes.
 */
export class Surveyor {
  readonly #area: SurveyArea
  readonly #folders = new Map<string, Folder>()
  #topIdentity = ''
  #stamp = ''

  constructor(area: SurveyArea) {
    this.#area = area
  }

  /** Call `catchUpWithChanges` first. After a throw, the surveyor must be closed. */
  survey(): Survey {
    const findings: Findings = {
      secretFiles: [],
      secretFolders: [],
      protectedPaths: [],
      protectedNames: [],
      locked: [],
      packageFolders: [],
    }
    const gone = new Set(this.#folders.keys())
    const visits = [this.#visitToTop()]
    let hasChanged = false
    for (const visit of visits) {
      const known = this.#folders.get(visit.path)
      const changed = visit.isInPlace ? known?.watch?.changed : undefined
      const folder = known && changed?.size === 0 ? known : this.#lookAt(visit, known)
      hasChanged ||= folder !== known
      gone.delete(visit.path)
      for (const [kind, path] of folder.listing.found) findings[kind].push(path)
      for (const path of folder.listing.below) {
        const isInPlace = changed?.has(basename(path)) === false
        visits.push({ path, isInPlace, canWatch: folder.watch !== undefined })
      }
    }
    this.#forget(gone)
    if (hasChanged) this.#stamp = randomUUID()
    return { ...findings, stamp: this.#stamp }
  }

  close(): void {
    this.#forget(this.#folders.keys())
  }

  #visitToTop(): Visit {
    const { top } = this.#area
    const stats = statsOf(top)
    const before = this.#topIdentity
    this.#topIdentity = `${stats?.dev} ${stats?.ino} ${stats?.mode}`
    return { path: top, isInPlace: this.#topIdentity === before, canWatch: true }
  }

  #lookAt({ path, canWatch }: Visit, known: Folder | undefined): Folder {
    known?.watch?.stop()
    // The watch begins first, so that no change falls between it and the listing.
    const watch = canWatch ? FolderWatch.start(path) : undefined
    const stats = statsOf(path)
    const version = stats && versionOf(stats)
    try {
      const listing =
        known && version && version === known.version ? known.listing : listingOf(path, this.#area)
      const folder = { listing, version, watch }
      this.#folders.set(path, folder)
      return folder
    } catch (error) {
      watch?.stop()
      throw error
    }
  }

  #forget(paths: Iterable<string>): void {
    for (const path of paths) {
      this.#folders.get(path)?.watch?.stop()
      this.#folders.delete(path)
    }
  }
}

function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path)
  } catch {
    return undefined
  }
}
