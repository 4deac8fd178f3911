import { readFileSync } from 'node:fs'

/** A file in /proc. Empty on systems other than Linux, which have none. */
export function kernelFile(name: string): string {
  try {
    return readFileSync(`/proc/${name}`, 'utf8')
  } catch {
    return ''
  }
}
