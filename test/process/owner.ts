// Owns one shell script, as Fanfold would, in a process that a test can kill.
import { spawnOwned } from '../../src/process/owned.ts'

const [runId, script] = process.argv.slice(2)
const env = { PATH: process.env.PATH }
const child = await spawnOwned({ command: 'sh', args: ['-c', script], cwd: '/', env, runId })
child.stdout.pipe(process.stdout)
await child.exited
await child.stop()
