import type { Config } from '../config/schema.ts'
import type { Env } from '../config/settings.ts'
import { FanfoldError } from '../errors.ts'
import { type Protocol, type Vendor, vendorsOf } from './vendors.ts'

export interface Endpoint {
  protocol: Protocol
  baseUrl: string
  apiKey?: string
  apiKeyEnv?: string
  proxy?: { httpProxy: string; httpsProxy: string; noProxy: string }
}

/** A vendor's server, or with no vendor the OpenAI-compatible one at `chosenUrl`, which gets no key. */
export function endpointOf(
  name: string | undefined,
  chosenUrl: string | undefined,
  config: Config,
  env: Env,
): Endpoint {
  const vendor: Vendor | undefined = name === undefined ? { protocol: 'chat' } : vendorsOf(config).get(name)
  const address = chosenUrl ?? (env[vendor?.baseUrlEnv ?? '']?.trim() || vendor?.baseUrl)
  if (!vendor || !address) {
    throw noModel(`The vendor "${name}" has no server. Set vendors.${name}.baseUrl in the config file.`)
  }
  const { protocol, apiKeyEnv } = vendor
  const apiKey = env[apiKeyEnv ?? '']?.trim() || undefined
  if (apiKeyEnv && !apiKey && chosenUrl === undefined) {
    throw noModel(`The vendor "${name}" needs a key. Set ${apiKeyEnv}, or choose another model with --model.`)
  }
  if (apiKey && /[^!-~]/.test(apiKey)) {
    throw noModel(`${apiKeyEnv} holds a space or another character that no key has. Copy the key again.`)
  }
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    // The address is left out, since it may hold a secret.
    throw noModel(
      `The base URL${name ? ` of "${name}"` : ''} must start with http:// or https://, and have no password or query, as in http://localhost:8000/v1.`,
    )
  }
  return {
    protocol,
    baseUrl: url.origin + pathOf(url, protocol),
    apiKey,
    apiKeyEnv,
    proxy: proxyFor(url, env),
  }
}

/** Vendors' own tools differ on whether a base URL ends in /v1, so both forms work. */
function pathOf(url: URL, protocol: Protocol): string {
  const path = url.pathname.replace(/\/+$/, '')
  if (protocol === 'anthropic') return path.endsWith('/v1') ? path : `${path}/v1`
  return protocol === 'deepseek' ? path : path || '/v1'
}

function proxyFor(url: URL, env: Env): Endpoint['proxy'] {
  const variable = (name: string): string => env[name] ?? env[name.toUpperCase()] ?? ''
  const [httpProxy, httpsProxy] = [variable('http_proxy'), variable('https_proxy')]
  if (!(httpProxy || httpsProxy) || ['localhost', '127.0.0.1', '[::1]'].includes(url.hostname))
    return undefined
  return { httpProxy, httpsProxy, noProxy: variable('no_proxy') }
}

function noModel(message: string): FanfoldError {
  return new FanfoldError('NO_MODEL', message)
}
