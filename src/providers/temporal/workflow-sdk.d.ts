/** The part of this optional package that workflow.ts uses, so that Fanfold compiles without it. */
declare module '@temporalio/workflow' {
  export class CancellationScope {
    run<Result>(work: () => Promise<Result>): Promise<Result>
    cancel(): void
  }
  export function defineSignal(name: string): object
  export function setHandler(signal: object, handler: (value: number) => void): void
  export function scheduleActivity(name: string, args: unknown[], options: object): Promise<unknown>
  export function sleep(ms: number): Promise<void>
}
