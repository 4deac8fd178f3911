import { expect, test } from 'vitest'
import { withoutCredentials } from '../../src/process/environment.ts'

test.each([
  'ANTHROPIC_API_KEY',
  'AWS_ACCESS_KEY_ID',
  'AWS_SECRET_ACCESS_KEY',
  'GITHUB_TOKEN',
  'GH_PAT',
  'PGPASSWORD',
  'MYSQL_PWD',
  'SSH_AUTH_SOCK',
  'GOOGLE_APPLICATION_CREDENTIALS',
  'ANTHROPIC_CUSTOM_HEADERS',
  'npm_config__authToken',
  'SENTRY_DSN',
])('%s is withheld, unless it is asked for', (name) => {
  expect(withoutCredentials({ [name]: 'dummy' })).toEqual({})
  expect(withoutCredentials({ [name]: 'dummy' }, [name])).toEqual({ [name]: 'dummy' })
})

test('a login in a URL is withheld under any name', () => {
  expect(
    withoutCredentials({
      DATABASE_URL: 'postgres://me:dummy@localhost/db',
      REMOTE: 'https://dummy@localhost',
    }),
  ).toEqual({})
})

test('what toolchains need is passed on', () => {
  const names = [
    'PATH',
    'HOME',
    'PWD',
    'LANG',
    'JAVA_HOME',
    'GIT_AUTHOR_NAME',
    'TOKENIZERS_PARALLELISM',
    'MAX_THINKING_TOKENS',
  ]
  const env = {
    ...Object.fromEntries(names.map((name) => [name, 'x'])),
    HTTPS_PROXY: 'http://localhost:3128',
  }
  expect(withoutCredentials({ ...env, UNSET: undefined })).toStrictEqual(env)
})
