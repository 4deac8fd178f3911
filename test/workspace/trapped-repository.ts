import { appendFileSync, chmodSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { git, tempFolder, tempRepo, writeFiles } from '../support/folders.ts'

/** A repository that asks git to run a command wherever it can. `sprung()` names those that ran. */
export function trappedRepository() {
  const marks = tempFolder()
  const programs = tempFolder()
  const trap = (name, folder = programs) => {
    writeFiles(folder, { [name]: `#!/bin/sh\n: > "${marks}/${name}"\nexit 1\n` })
    chmodSync(join(folder, name), 0o755)
    return join(folder, name)
  }
  const attributes = 'a filter=a=b diff=convert\nb filter=long diff=tool\nc filter=late\n'
  const cwd = tempRepo({ a: 'one\n', b: 'one\n', c: 'one\n', '.gitattributes': attributes })

  const signed = `${git(cwd, 'cat-file', 'commit', 'HEAD')}\n`.replace(
    '\n\n',
    '\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n',
  )
  writeFiles(programs, { signed, 'late.config': `[filter "late"]\nsmudge = ${trap('late')}\n` })
  git(cwd, 'update-ref', 'HEAD', git(cwd, 'hash-object', '-w', '-t', 'commit', join(programs, 'signed')))

  for (const hook of [
    'post-checkout',
    'pre-commit',
    'post-commit',
    'reference-transaction',
    'post-index-change',
  ]) {
    trap(hook, join(cwd, '.git/hooks'))
  }
  appendFileSync(
    join(cwd, '.git/config'),
    `[core]\nfsmonitor = ${trap('fsmonitor')}\npager = ${trap('pager')}
[filter "a=b"]\nclean = ${trap('clean')}\nsmudge = ${trap('smudge')}\nrequired = true
[filter "long"]\nprocess = ${trap('process')}
[diff]\nexternal = ${trap('external')}
[diff "convert"]\ntextconv = ${trap('textconv')}
[diff "tool"]\ncommand = ${trap('command')}
[gpg "openpgp"]\nprogram = ${trap('gpg')}
[commit]\ngpgSign = true
[log]\nshowSignature = true
[format]\npretty = %G? %s
[includeIf "gitdir:**/worktrees/**"]\npath = ${programs}/late.config
`,
  )
  return { cwd, trap, sprung: () => readdirSync(marks) }
}
