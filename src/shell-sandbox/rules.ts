/**
 * What a command may do at and below one real, absolute path. A deeper rule overrides a shallower one, and
 * of two at the same path the later wins. Whatever no rule covers is out of reach.
 */
export interface Rule {
  path: string
  access: 'read' | 'write' | 'hide-file' | 'hide-folder'
  /** A file whose content the command sees in place of the real one, where the sandbox can do that. */
  standIn?: string
}

export interface Confinement {
  /** Shallowest first. */
  rules: Rule[]
  cwd: string
  /** The user's home folder, as a real path. */
  home?: string
  network: boolean
  /** A private folder that is deleted after the command. */
  scratch: string
}

/** A program with arguments, after which come the words of the command to confine. */
export interface Wrapper {
  words: string[]
  /** The temporary folder, as the command sees it. */
  temp: string
  env?: Record<string, string>
  /** If it exits with 0, all that the command started is gone. */
  exitsLast?: boolean
  /** What this sandbox cannot do for the command. */
  warning?: string
}
