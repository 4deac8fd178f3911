import { randomUUID } from 'node:crypto'
import { basename } from 'node:path'
import { statsOf } from '../../workspace/paths.ts'
import { versionOf } from '../file-version.ts'
import { FolderWatch } from './folder-watch.ts'
import { type Findings, type Listing, listingOf, type SurveyArea } from './listing.ts'

export interface Survey extends Findings {
  /** If two surveys have the same, nothing was written between them in the folders that they entered. */
  stamp: string
}

/**
 * Surveys one area again and again, and reads only the folders that have changed. A watch tells which have not.
 * Without one, a folder's change time does, since it moves whenever a name in the folder comes or goes.
 */
export class Surveyor {
  readonly #top: Folder
  #topIdentity = ''
  #stamp = ''

  constructor(area: SurveyArea) {
    this.#top = new Folder(area.top, area)
  }

  /** Call `catchUpWithChanges` first. After a throw, the surveyor must be closed. */
  survey(): Survey {
    const stats = statsOf(this.#top.path)
    const identity = `${stats?.dev} ${stats?.ino} ${stats?.mode}`
    const isInPlace = identity === this.#topIdentity
    this.#topIdentity = identity
    if (!isInPlace || !this.#top.isQuiet) this.#stamp = randomUUID()
    this.#top.update({ isInPlace, canWatch: true })
    const findings: Findings = {
      secretFiles: [],
      secretFolders: [],
      protectedPaths: [],
      protectedNames: [],
      locked: [],
      packageFolders: [],
    }
    for (const [kind, path] of this.#top.found) findings[kind].push(path)
    return { ...findings, stamp: this.#stamp }
  }

  close(): void {
    this.#top.close()
  }
}

/** What the folder above knows of a folder. */
interface FromAbove {
  /** A watch follows its folder, so it speaks for a path only while no folder on that path is moved or locked. */
  isInPlace: boolean
  /** Only a watch on the folder above can tell that. */
  canWatch: boolean
}

/** A folder and all that is below it, as they were at the last update. */
class Folder {
  readonly path: string
  found: Listing['found'] = []
  /** All of it is watched, and no watch has heard of a change. */
  isQuiet = false
  readonly #area: SurveyArea
  readonly #above: Folder | undefined
  /** By name. */
  #below = new Map<string, Folder>()
  #foundHere: Listing['found'] = []
  #version: string | undefined
  #watch: FolderWatch | undefined

  constructor(path: string, area: SurveyArea, above?: Folder) {
    this.path = path
    this.#area = area
    this.#above = above
  }

  update({ isInPlace, canWatch }: FromAbove): void {
    if (isInPlace && this.isQuiet) return
    const changed = isInPlace ? this.#watch?.changed : undefined
    if (changed?.size !== 0) this.#look(canWatch)
    const isWatched = this.#watch !== undefined
    for (const [name, folder] of this.#below)
      folder.update({ isInPlace: changed?.has(name) === false, canWatch: isWatched })
    const below = [...this.#below.values()]
    this.found = [...this.#foundHere, ...below.flatMap(({ found }) => found)]
    this.isQuiet = isWatched && below.every(({ isQuiet }) => isQuiet)
  }

  close(): void {
    this.#watch?.stop()
    for (const folder of this.#below.values()) folder.close()
  }

  #look(canWatch: boolean): void {
    this.#watch?.stop()
    // The watch begins first, so that no change falls between it and the listing.
    this.#watch = canWatch ? FolderWatch.start(this.path, () => this.#disturb()) : undefined
    const stats = statsOf(this.path)
    const version = stats && versionOf(stats)
    if (version && version === this.#version) return
    const { found, below } = listingOf(this.path, this.#area)
    const before = this.#below
    this.#below = new Map(
      below.map((path) => [basename(path), before.get(basename(path)) ?? new Folder(path, this.#area, this)]),
    )
    for (const [name, folder] of before) if (!this.#below.has(name)) folder.close()
    this.#foundHere = found
    this.#version = version
  }

  #disturb(): void {
    if (!this.isQuiet) return
    this.isQuiet = false
    if (this.#above) this.#above.#disturb()
  }
}
