import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { DEFAULT_CEILING_USD } from '../../../budget/ledger.ts'
import { FanfoldError } from '../../../errors.ts'
import type { Scope } from '../../../contract/scope.ts'
import type { Child } from '../child.ts'
import type { Driver } from '../driver.ts'
import { configuredCommand, findProgram, type Launch } from '../launch.ts'
import { chooseModel, CLAUDE_ALIAS } from '../model.ts'
import { emptyFolder } from '../start-folder.ts'
import { optionsFor } from './options.ts'
import { loadSdk, ProcessForSdk, type Account } from './sdk.ts'
import { LOG_IN, readTurn } from './turn.ts'

export const driver: Driver = {
  async connect(child) {
    const model = chooseModel(child, 'anthropic')
    const [command, ...extraArgs] = configuredCommand(child)
    const [sdk, options] = await Promise.all([loadSdk(), optionsFor(child)])

    const chosen = model ?? options.env.ANTHROPIC_MODEL ?? options.settings.model
    const pricesItself = !chosen || CLAUDE_ALIAS.test(chosen) || /claude|^default$/.test(chosen)
    if (!pricesItself) await child.meter.requirePrice(`anthropic/${chosen}`)

    child.throwIfOver()
    let launch: Launch | undefined
    let send = (): void => {}
    const opened = new Promise<void>((resolve) => (send = resolve))
    async function* prompt(): AsyncGenerator<object> {
      await opened
      yield {
        type: 'user',
        message: { role: 'user', content: child.request.prompt },
        parent_tool_use_id: null,
      }
      // Ending this would close the agent's input, which is for the teardown to do.
      await new Promise(() => {})
    }
    const query = sdk.query({
      prompt: prompt(),
      options: {
        ...options,
        model,
        maxBudgetUsd: pricesItself ? dollarsLeft(child.request.scope) : undefined,
        pathToClaudeCodeExecutable: command && findProgram(child, command, 'Install Claude Code'),
        spawnClaudeCodeProcess(wanted: Launch) {
          const args = [...wanted.args, ...(command ? extraArgs : (child.binding.args ?? []))]
          launch = { command: wanted.command, args, cwd: options.cwd, env: wanted.env }
          return new ProcessForSdk(child, launch)
        },
      },
    })
    child.cleanUps.push(() => query.close())

    const login = loginOf((await query.initializationResult()).account)
    if (!login) throw new FanfoldError('AUTH_FAILED', `Claude Code is not logged in. ${LOG_IN}`)

    return {
      describe: async () => ({ version: launch && (await versionOf(child, launch)), model: chosen, login }),
      open: async () => () => {
        send()
        return readTurn(child, query)
      },
    }
  },
}

/** Claude Code knows the price of models that are newer than Fanfold's table, so it holds this limit too. */
function dollarsLeft({ settings, ledger }: Scope): number | undefined {
  const { usd = DEFAULT_CEILING_USD } = settings.budget
  return usd !== 'none' && usd > ledger.spent.usd ? usd - ledger.spent.usd : undefined
}

function loginOf({ tokenSource, apiKeySource, subscriptionType, apiProvider }: Account = {}):
  | string
  | undefined {
  if (apiProvider && apiProvider !== 'firstParty') return apiProvider
  const source = [subscriptionType, apiKeySource, tokenSource].find((name) => name && name !== 'none')
  return source ?? (tokenSource === 'none' ? undefined : 'its own login')
}

async function versionOf(child: Child, { command, env }: Launch): Promise<string | undefined> {
  const options = { env, cwd: emptyFolder(child), timeout: 20_000 }
  const { stdout } = await promisify(execFile)(command, ['--version'], options).catch(() => ({ stdout: '' }))
  return /^\S+(?= \(Claude Code)/.exec(stdout)?.[0]
}
