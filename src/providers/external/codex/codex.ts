import { mkdtempSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { z } from 'zod'
import { FanfoldError } from '../../../errors.ts'
import { VERSION } from '../../../package.ts'
import type { Child } from '../child.ts'
import type { Driver } from '../driver.ts'
import { configuredCommand, environmentOf, findProgram, startFolder } from '../launch.ts'
import { chooseModel, warnOfIgnored } from '../model.ts'
import { credentialNames } from '../redact.ts'
import { Rpc } from '../rpc.ts'
import { startThread, trustFlags, trySandbox, userConfig, type UserConfig } from './thread.ts'
import { answer, LOG_IN } from './turn.ts'

const OPENAI_KEYS = ['OPENAI_API_KEY', 'CODEX_API_KEY', 'CODEX_ACCESS_TOKEN']
/** On Linux, the way to a login that is kept in the desktop's keyring. */
const KEYRING = 'DBUS_SESSION_BUS_ADDRESS'
const LOGINS = new Map([
  ['chatgpt', 'ChatGPT'],
  ['apiKey', 'API key'],
])

const greeting = z.object({ userAgent: z.string(), codexHome: z.string() })
const login = z.object({ account: z.object({ type: z.string() }).nullish(), requiresOpenaiAuth: z.boolean() })

export const driver: Driver = {
  async connect(child) {
    const wanted = chooseModel(child, 'openai')
    // Commands may write to TMPDIR, so it is not the one that the rest of the machine shares.
    const scratch = mkdtempSync(join(tmpdir(), 'fanfold-codex-'))
    child.cleanUps.push(() => rm(scratch, { recursive: true, force: true }))

    let server = await startServer(child, OPENAI_KEYS, scratch)
    // Only Codex can say which variables its model provider reads.
    const keys = providerKeys(server.config)
    if (keys.some((name) => child.binding.services.env[name] && !server.env[name]))
      server = await startServer(child, keys, scratch)
    const { rpc, config, env, userAgent, codexHome } = server

    const { account, requiresOpenaiAuth } = await rpc.ask('account/read', {}, login)
    if (requiresOpenaiAuth && !account)
      throw new FanfoldError('AUTH_FAILED', `Codex is not logged in. ${LOG_IN}`)
    const provider = config.model_provider ?? 'openai'
    const key = config.model_providers?.[provider]?.env_key
    if (key && !env[key])
      throw new FanfoldError('AUTH_FAILED', `Codex's model provider "${provider}" needs a key. Set ${key}.`)

    return {
      async describe() {
        await trySandbox(child, rpc)
        return {
          version: /^[^/]*\/(\S+)/.exec(userAgent)?.[1],
          model: wanted ?? config.model ?? undefined,
          login: account ? (LOGINS.get(account.type) ?? account.type) : `model provider "${provider}"`,
        }
      },
      async open() {
        const hidden = [...keys, ...credentialNames(env)]
        const thread = await startThread(child, rpc, { config, codexHome, hidden, model: wanted })
        await child.meter.requirePrice(`${thread.modelProvider}/${thread.model}`)
        warnOfIgnored(child, 'maxTokens')
        return () => answer(child, rpc, thread)
      },
    }
  },
}

async function startServer(child: Child, keys: string[], scratch: string) {
  const [name = 'codex', ...args] = configuredCommand(child, 'codex')
  const env: Record<string, string> = { ...environmentOf(child, [...keys, KEYRING]), TMPDIR: scratch }
  const rpc = await Rpc.spawn(child, {
    command: findProgram(child, name, 'Run `npm install --global @openai/codex`'),
    args: [...args, ...trustFlags(child), 'app-server'],
    cwd: startFolder(child),
    env,
  })
  const hello = await rpc.ask('initialize', { clientInfo: { name: 'fanfold', version: VERSION } }, greeting)
  rpc.notify('initialized')
  const params = child.binding.workspaceSettings ? { cwd: child.request.cwd } : {}
  const { config, origins } = await rpc.ask('config/read', params, userConfig)
  return { rpc, env, config: { ...config, origins }, ...hello }
}

function providerKeys({ model_provider, model_providers }: UserConfig): string[] {
  const { env_key, env_http_headers } = model_providers?.[model_provider ?? 'openai'] ?? {}
  return [...(env_key ? [env_key] : OPENAI_KEYS), ...Object.values(env_http_headers ?? {})]
}
