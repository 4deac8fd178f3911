import { createHash, timingSafeEqual } from 'node:crypto'
import type { MiddlewareHandler } from 'hono'

/** Any port, so that a forwarded one works. It is the name that DNS rebinding would give away. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i

export const ownPageOnly: MiddlewareHandler = async (context, next) => {
  const host = context.req.header('host') ?? ''
  const origin = context.req.header('origin')
  if (!LOOPBACK_HOST.test(host)) {
    return context.json({ error: 'The viewer answers only at 127.0.0.1 and localhost.' }, 403)
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    return context.json({ error: 'The viewer answers only its own page.' }, 403)
  }
  return next()
}

export function requireToken(token: string): MiddlewareHandler {
  const expected = digest(token)
  return async (context, next) => {
    const bearer = /^Bearer +(.+)$/i.exec(context.req.header('authorization') ?? '')?.[1]
    if (timingSafeEqual(digest(bearer ?? context.req.query('token') ?? ''), expected)) return next()
    const error = 'The token is missing or out of date. Open the link that "fanfold ui" printed.'
    return context.json({ error }, 401, { 'WWW-Authenticate': 'Bearer' })
  }
}

/** Gives texts of any length the same length, which a comparison in constant time needs. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest()
}
