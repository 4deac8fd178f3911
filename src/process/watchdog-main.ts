// The watchdog's own process. Its input ends when Fanfold does, even by SIGKILL.
import { createInterface } from 'node:readline'
import { ProcessTree } from './tree.ts'
import type { WatchdogMessage, Watched } from './watchdog.ts'

const GRACE_MS = 2000

const watched = new Map<string, Watched>()

function hear(line: string): void {
  const message = JSON.parse(line) as WatchdogMessage
  if ('forget' in message) watched.delete(message.forget)
  else watched.set(message.mark, message)
}

try {
  for (const line of process.argv.slice(2)) hear(line)
  for await (const line of createInterface({ input: process.stdin })) hear(line)
} finally {
  if (watched.size > 0) {
    const tree = new ProcessTree([...watched.keys()])
    const leaders = [...watched.values()].flatMap(({ leader }) => leader ?? [])
    for (const { pid, started } of leaders) tree.adopt(pid, started)
    // A leader may have ended a moment ago, when its own input closed.
    tree.scan(leaders.map(({ pid }) => pid))
    await tree.end(GRACE_MS)
  }
}
