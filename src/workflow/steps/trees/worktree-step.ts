import type { Json, JsonObject } from '../../../common/json.ts'
import { clip } from '../../../common/text.ts'
import type { StepRequest } from '../../../sandbox/contract.ts'
import type { TreeState } from '../../../workspace/merge.ts'
import { hasUncommittedChanges, snapshotOf } from '../../../workspace/repository.ts'
import { treeSlug } from '../../../workspace/tree-branches.ts'
import { hashOfStep } from '../../resume/identity.ts'
import { checkCommand, needShell } from '../exec.ts'
import { invalidArgument, isText, optionsOf } from '../input.ts'
import type { Step, StepControl } from '../step.ts'
import { openFolder } from './open-folder.ts'
import { needWrite } from './rights.ts'
import type { RunTrees } from './run-trees.ts'
import { takingTurns } from './take-turns.ts'
import { asFacts, stateOf, type Tree } from './tree.ts'
import { Turns } from './turns.ts'

const MAX_NAME_LENGTH = 1000

/** The steps behind `worktree()`. */
export class WorktreeSteps {
  readonly #all: RunTrees
  readonly #occurrences = new Map<string, number>()
  /** By ref: where the trees of earlier runs began. New trees of a resume begin there too. */
  readonly #recordedStarts = new Map<string, TreeState>()
  readonly #resolving = new Map<string, Promise<TreeState>>()
  /** The commands that have succeeded as a tree's setup, or are on trial. */
  readonly #setups = new Map<string, Promise<void>>()
  readonly #checks = new Map<string, Promise<void>>()

  constructor(all: RunTrees) {
    this.#all = all
  }

  describe({ input, phase }: StepRequest): Step {
    const all = this.#all
    const { name, from, setup } = checkInput(input)
    needWrite(all.run)
    if (setup) needShell(all.run, 'The setup of worktree')
    const ref = isText(from) ? from : undefined
    // Without a shell an agent cannot read other commits, and so neither may its workflow.
    if (ref && ref !== 'HEAD' && all.run.record.parentId)
      needShell(all.run, "In a subagent's workflow, from in worktree")
    const parent = ref ? undefined : all.get(from, 'The from of worktree(), unless it is a git ref,')

    const occurrence = this.#occurrences.get(name) ?? 0
    const slug = treeSlug(name, occurrence)
    const branch = all.branches.nameFor(slug)
    const tree: Tree = { name, slug, setup, branch, turns: new Turns(), startedAt: '', isMerged: false }
    const begin = (state: TreeState) =>
      Object.assign(tree, { state, startedAt: parent?.startedAt ?? state.commit })
    const value = { name, branch }

    const step: Step = {
      hash: hashOfStep('worktree', name),
      label: `worktree ${clip(name, 60)}`,
      phase,
      request: { prompt: name, options: { from: ref ?? parent?.name, setup } },
      rollsBack: true,
      // A tree stays at the commit that it began at, until --refresh looks the ref up again.
      staleness: ({ stale }) => (ref && stale !== 'after-write' ? stale : undefined),
      admit: () => {
        this.#occurrences.set(name, occurrence + 1)
        all.add(tree)
      },
      slots: () => [all.slots],
      present: () => value,
      run: async () => ({ value }),
    }
    return takingTurns(all, step, {
      trees: parent ? [parent] : [],
      writes: false,
      given: ref,
      replay: ({ after: [state] = [] }) => {
        if (!state) return
        begin(state)
        if (ref) this.#remember(ref, state)
      },
      run: async (control) => {
        const state = parent ? stateOf(parent) : await this.#resolve(ref ?? 'HEAD')
        tree.startedAt = parent?.startedAt ?? state.commit
        if (!all.run.record.dryRun) {
          await this.#trySetup(tree, state, control)
          tree.branch = await all.branches.publish(await all.git(), branch, state.commit)
          control.note(asFacts({ after: [state] }))
        }
        begin(state)
        return { value }
      },
    })
  }

  /** Resolves once the warnings about reused trees are given. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#checks.values())
  }

  #remember(ref: string, state: TreeState): void {
    if (this.#recordedStarts.has(ref)) return
    this.#recordedStarts.set(ref, state)
    const check = async () => {
      if ((await snapshotOf(await this.#all.git(), ref)).content === state.content) return
      this.#all.run.recorder.warn(
        `${ref} has changed, but the trees go on from where they began. To begin them there, resume with --refresh.`,
      )
    }
    this.#checks.set(
      `moved ${ref}`,
      check().catch(() => {}),
    )
  }

  #resolve(ref: string): Promise<TreeState> {
    const { run } = this.#all
    const recorded = run.afterWrite ? undefined : this.#recordedStarts.get(ref)
    if (recorded) return Promise.resolve(recorded)
    const resolve = async () => {
      const state = await snapshotOf(await this.#all.git(), ref)
      if (ref === 'HEAD' && !this.#checks.has('dirty')) this.#checks.set('dirty', this.#warnIfDirty())
      await this.#checks.get('dirty')
      return state
    }
    const resolving = this.#resolving.get(ref) ?? resolve().finally(() => this.#resolving.delete(ref))
    this.#resolving.set(ref, resolving)
    return resolving
  }

  async #warnIfDirty(): Promise<void> {
    const { scope, recorder } = this.#all.run
    if (await hasUncommittedChanges(scope.cwd))
      recorder.warn('The workspace has uncommitted changes. Worktrees start from HEAD, without them.')
  }

  /** Folders are made when a step needs them. One is made at once for each setup, so that a bad one fails here. */
  async #trySetup(tree: Tree, { commit }: TreeState, control: StepControl): Promise<void> {
    if (!tree.setup) return
    const key = JSON.stringify(tree.setup)
    const trial =
      this.#setups.get(key) ?? openFolder(this.#all, tree, { commit }, control).then((open) => open.release())
    this.#setups.set(key, trial)
    await trial.catch((error: unknown) => {
      this.#setups.delete(key)
      throw error
    })
  }
}

function checkInput({ name, options }: JsonObject) {
  if (!isText(name) || name.length > MAX_NAME_LENGTH)
    throw invalidArgument('worktree', 'a name of 1 to 1,000 characters', name)
  const { from = 'HEAD', setup } = optionsOf<{ from?: Json; setup?: Json }>('worktree', options)
  if (typeof from === 'string' && (from.length > MAX_NAME_LENGTH || from.includes('\0')))
    throw invalidArgument('worktree', 'a tree or a git ref as from', from)
  return { name, from, setup: setup === undefined ? undefined : checkCommand('worktree', setup) }
}
