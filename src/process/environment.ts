import type { Env } from '../config/settings.ts'

const CREDENTIAL_NAME =
  /SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|APIKEY|ASKPASS|WEBHOOK|CONNECTION_?STRING|(KEYS?|TOKENS?)(_|\d|$)|(^|_)(O?AUTH|AUTHORIZATION|PAT|PASS|JWT|DSN|COOKIES?|HEADERS|BEARER|SESSION)(_|$)|._PWD$|^(KUBECONFIG|XAUTHORITY|GPG_AGENT_INFO|GIT_CONFIG_(COUNT|PARAMETERS|VALUE_\d+))$/i
const TOKEN_COUNT = /(^|_)MAX_\w*TOKENS$/
const CREDENTIAL_VALUE = /https?:\/\/[^/\s@]+@|:\/\/[^/\s@]*:[^/\s@]+@|-----BEGIN [A-Z ]*PRIVATE KEY/

/** Their addresses may hold a login. */
export const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy'].flatMap((name) => [
  name,
  name.toUpperCase(),
])

/** `env` less everything that looks like a credential, except the variables named in `keep`. */
export function withoutCredentials(env: Env, keep: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => {
      if (value === undefined) return []
      const secret = (CREDENTIAL_NAME.test(name) && !TOKEN_COUNT.test(name)) || CREDENTIAL_VALUE.test(value)
      return secret && !keep.includes(name) ? [] : [[name, value]]
    }),
  )
}
