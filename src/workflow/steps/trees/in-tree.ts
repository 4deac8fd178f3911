import { FanfoldError, messageOf } from '../../../errors.ts'
import { setRef } from '../../../workspace/branches.ts'
import { commitContent } from '../../../workspace/repository.ts'
import type { OpenFolder } from '../../../workspace/tree-folders.ts'
import { keepingFolderOnFailure } from '../../../workspace/worktree-finish.ts'
import { hashOfStep } from '../../resume/identity.ts'
import type { Recorded } from '../../resume/journal.ts'
import { staleByGrants } from '../../resume/verdict.ts'
import type { Step, StepControl, StepResult } from '../step.ts'
import { folderNameOf, openFolder } from './open-folder.ts'
import { canActOutside, canWriteFiles } from './rights.ts'
import type { RunTrees } from './run-trees.ts'
import { takingTurns } from './take-turns.ts'
import { asFacts, factsOf, stateOf, type Tree } from './tree.ts'

/** `commit`: its changes become a commit. `revert`: it may write, but leaves nothing. */
type Afterwards = 'commit' | 'revert' | 'read'

/** Turns a step of any kind into a transaction in `tree`. `isCheck` marks a command with `check: true`. */
export function inTree(all: RunTrees, tree: Tree, step: Step, isCheck: boolean): Step {
  const ending: Afterwards = !canWriteFiles(step) ? 'read' : isCheck ? 'revert' : 'commit'
  const workOf = (record: Recorded): string | undefined => {
    const { after, unfinished } = factsOf(record)
    return after?.[0]?.commit ?? all.unfinishedWork(unfinished?.at(-1))
  }
  const inner: Step = {
    ...step,
    hash: hashOfStep('in', [step.hash, tree.slug]),
    rollsBack: !canActOutside(step),
    // A check also depends on the installed dependencies, so --refresh repeats it.
    staleness: (record) => (isCheck && isRefreshed(record) ? 'reads-unknown' : staleByGrants(step, record)),
    canContinue: (record) => step.canContinue?.(record) === true && (!record.wrote || !!workOf(record)),
  }

  async function run(control: StepControl, record: Recorded | undefined): Promise<StepResult> {
    if (all.run.record.dryRun) {
      if (ending === 'commit' && (record?.wrote ?? true))
        tree.state = { ...stateOf(tree), content: `changed by step ${control.seq}` }
      return step.run(control)
    }
    const earlier = ending === 'commit' ? control.earlier : undefined
    const commit = (earlier && workOf(earlier)) ?? stateOf(tree).commit
    const open = await openFolder(all, tree, { commit, isForCheck: ending === 'revert' }, control)
    control.deferLast(open.release)
    control.cwd = open.cwd
    if (ending === 'commit') return transact(all, tree, step, control, open)
    let result: StepResult | undefined
    try {
      return (result = await step.run(control))
    } finally {
      await control.cleanUp()
      if (ending === 'revert') await revertAfter(result, open)
    }
  }

  /** git looks at every file, which in a large repository takes longer than many a check. */
  async function revertAfter(result: StepResult | undefined, { folder }: OpenFolder): Promise<void> {
    if (result?.unchanged?.except.every((path) => folder.isProvided(path))) folder.isRevertDue = true
    else await folder.revert().catch(() => all.folders.discard(folderNameOf(all, tree)))
  }

  return takingTurns(all, inner, {
    trees: [tree],
    writes: ending !== 'read',
    // A check that failed for want of the right setup must not be replayed once that is fixed.
    given: isCheck ? JSON.stringify({ setup: tree.setup }) : undefined,
    run,
    replay({ after: [state] = [], unfinished }) {
      if (state) all.markFinished(unfinished)
      if (state && state.content !== stateOf(tree).content) Object.assign(tree, { state, isMerged: false })
    },
  })
}

function isRefreshed({ stale }: Recorded): boolean {
  return stale === 'reads-unknown'
}

/** Runs a step that may write. It ends in a commit on the branch, or if it is cut off, in one under a ref. */
async function transact(
  all: RunTrees,
  tree: Tree,
  step: Step,
  control: StepControl,
  { folder }: OpenFolder,
): Promise<StepResult> {
  const { record, recorder } = all.run
  const before = stateOf(tree)
  const earlier = factsOf(control.earlier)
  const ref = all.branches.unfinishedRef(record.id, control.attemptName)
  const unfinished = [...(earlier.unfinished ?? []), ref]
  const message = `${step.label}\n\nMade in the tree "${tree.name}" by Fanfold run ${record.id}.`
  await folder.rescueTo({ ref })
  control.note(asFacts({ unfinished, after: [] }))

  const outcome = await step.run(control).then(
    (result) => ({ result }),
    (error: unknown) => ({ error }),
  )
  await control.cleanUp()
  const isCutOff =
    'error' in outcome ||
    (outcome.result.failure !== undefined && (control.isCancelled || !!outcome.result.fatal))
  try {
    await keepingFolderOnFailure(folder, async () => {
      let made = await folder.commit(message)
      if (isCutOff) return setRef(await all.git(), ref, made.commit)
      // The commits that held a cut-off attempt's work are no part of the tree's history.
      if (earlier.unfinished && !earlier.after?.length && made.content !== before.content)
        made = await commitContent(await all.git(), made.content, [before.commit], message)
      const after = made.content === before.content ? before : { ...before, ...made }
      await all.advance(tree, after)
      if (after !== before) tree.isMerged = false
      control.note(asFacts({ after: [after] }))
      all.markFinished(unfinished)
    })
  } catch (error) {
    // The run must stop: the tree's next step would start without this work, or on top of it.
    all.folders.abandon(folderNameOf(all, tree))
    all.run.halt({ code: 'TEARDOWN_FAILED', message: messageOf(error) })
    throw new FanfoldError('TEARDOWN_FAILED', messageOf(error), { cause: error })
  }
  // Until the result is stored, a crash must still find the work under the ref.
  control.defer(() => recorder.commit() && folder.rescueTo(undefined))
  if ('error' in outcome) throw outcome.error
  return outcome.result
}
