import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { onTestFinished, vi } from 'vitest'
import { cleanEnv, tempFolder } from './folders.ts'

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url))

/**
 * A user with a workspace and a home of their own. `fanfold(args)` starts the built CLI and gives execa's
 * subprocess, which resolves to `{ exitCode, stdout, stderr }`. `json(args)` adds `--json` and parses stdout.
 */
export function newUser({ files = {}, cwd = tempFolder(files), env: extra = {} } = {}) {
  const env = cleanEnv(extra)
  const fanfold = (args, options = {}) => {
    const child = execa(process.execPath, [CLI, ...args], {
      cwd,
      reject: false,
      extendEnv: false,
      ...options,
      env: { ...env, ...options.env },
    })
    onTestFinished(async () => {
      child.kill('SIGKILL')
      await child
    })
    return child
  }
  const json = async (args, options) => JSON.parse((await fanfold([...args, '--json'], options)).stdout)
  return { cwd, env, fanfold, json }
}

/** Waits until `check` gives something truthy, and returns that. */
export function until(check) {
  return vi.waitUntil(check, { timeout: 45_000, interval: 20 })
}
