import { once } from 'node:events'
import { connect, createSecureServer, createServer } from 'node:http2'
import { onTestFinished } from 'vitest'

const UNAVAILABLE = 14
const UNAUTHENTICATED = 16

/** A gRPC proxy in front of the development server, which has neither TLS nor API keys. It can be shut for a while. */
export async function startGate(address, { tls, apiKey } = {}) {
  const upstream = connect(`http://${address}`).on('error', ignore)
  const server = tls ? createSecureServer(tls) : createServer()
  const sessions = new Set()
  let isOpen = true
  server.on('session', (session) => sessions.add(session))
  server.on('stream', (stream, headers) => {
    stream.on('error', ignore)
    const refusal = !isOpen
      ? UNAVAILABLE
      : apiKey && headers.authorization !== `Bearer ${apiKey}` && UNAUTHENTICATED
    if (!refusal) return forward(stream, upstream.request({ ...headers, ':scheme': 'http' }))
    stream.respond({ 'content-type': 'application/grpc', 'grpc-status': refusal }, { endStream: true })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const shut = () => {
    isOpen = false
    for (const session of sessions) session.destroy()
  }
  onTestFinished(() => {
    shut()
    upstream.destroy()
    server.close()
  })
  return { address: `127.0.0.1:${server.address().port}`, shut, open: () => (isOpen = true) }
}

function forward(stream, call) {
  let trailers = {}
  stream.pipe(call.on('error', ignore))
  stream.on('close', () => call.destroy())
  stream.on('wantTrailers', () => stream.sendTrailers(trailers))
  call.on('trailers', (given) => (trailers = given))
  call.on('response', (headers) => {
    if (stream.closed || stream.destroyed) return
    if ('grpc-status' in headers) return stream.respond(headers, { endStream: true })
    stream.respond(headers, { waitForTrailers: true })
    call.pipe(stream)
  })
}

function ignore() {}
