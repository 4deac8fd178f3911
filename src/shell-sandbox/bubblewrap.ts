import { existsSync, lstatSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { contains, realPathOf } from '../workspace/paths.ts'
import { SYSTEM_FOLDERS } from './host-rules.ts'
import type { Confinement, Rule, Wrapper } from './rules.ts'

// When the first process of a pid namespace exits, the kernel ends the others before bubblewrap hears of it.
const ISOLATION = ['--unshare-all', '--as-pid-1', '--die-with-parent', '--cap-drop', 'ALL']

/** Starts from an empty file system, so the host's sockets and the user's other files are simply not there. */
export function bubblewrap(program: string, { rules, cwd, network, scratch }: Confinement): Wrapper {
  const empty = join(scratch, 'empty')
  writeFileSync(empty, '')
  const mount = ({ path, access, standIn }: Rule): string[] => {
    if (access === 'hide-folder') return ['--tmpfs', path]
    if (access === 'hide-file') return ['--ro-bind', standIn ?? empty, path]
    return [access === 'write' ? '--bind-try' : '--ro-bind-try', standIn ?? path, path]
  }
  const links = SYSTEM_FOLDERS.filter(
    (path) => existsSync(path) && lstatSync(path).isSymbolicLink() && !contains('/etc', path),
  )
  // Hidden folders become read-only last, because deeper rules need mount points in them.
  const emptied = rules.filter(({ path, access }) => access === 'hide-folder' && path !== '/tmp')
  const words = [
    [program, ...ISOLATION, ...(network ? ['--share-net'] : [])],
    ['--dev', '/dev', '--proc', '/proc', '--tmpfs', '/tmp'],
    ...links.map((path) => ['--symlink', realPathOf(path), path]),
    ...rules.map(mount),
    ...emptied.map(({ path }) => ['--remount-ro', path]),
    ['--remount-ro', '/', '--chdir', cwd, '--'],
  ]
  return { words: words.flat(), temp: '/tmp', exitsLast: true }
}
