// Maps this checkout: with the configured model or provider if there is one, else as a dry run that says so.
import { existsSync } from 'node:fs'

const cli = new URL('../dist/cli.js', import.meta.url)
if (!existsSync(cli)) await import('./build.mjs')
process.argv.splice(2, 0, 'map', '--dry-run-without-model')
await import(cli)
