import { once } from 'node:events'

/** Starts the built `fanfold ui`, and waits for its link. */
export async function startUi(user, args = ['--port', '0']) {
  const child = user.fanfold(['ui', '--no-open', ...args])
  const ended = child.then(({ stderr }) => Promise.reject(new Error(`fanfold ui ended: ${stderr}`)))
  const [line] = await Promise.race([once(child.stdout, 'data'), ended])
  return { child, url: String(line).trim() }
}
