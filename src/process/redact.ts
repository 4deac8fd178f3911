import type { Env } from '../config/settings.ts'
import { withoutCredentials } from './environment.ts'

/** Shorter values, such as `1` or `true`, would blank out ordinary words. */
const SHORTEST_SECRET = 8
const SECRET_SHAPES =
  /\b(?:sk-[\w*-]{12,}|eyJ[\w-]{8,}\.[\w.-]+)|(?<=\bBearer )[\w.~+/=-]{12,}|(?<=:\/\/)[^\s/@]{1,512}(?=@)/g

/** The names of the variables in `env` that look like credentials. */
export function credentialNames(env: Env): string[] {
  const harmless = withoutCredentials(env)
  return Object.keys(env).filter((name) => env[name] && !Object.hasOwn(harmless, name))
}

/** Blanks the credentials of these environments, and whatever is shaped like a key. */
export function redact(text: string, environments: Env[]): string {
  const secrets = environments.flatMap((env) => credentialNames(env).map((name) => env[name] ?? ''))
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .toSorted((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text)
    .replace(SECRET_SHAPES, '[hidden]')
}
