import { clearLine, createInterface, cursorTo, type Interface } from 'node:readline'

/** The user's lines, from a terminal or a pipe. What is typed during a turn waits for its end. */
export class LineInput {
  readonly interactive = Boolean(process.stdin.isTTY && process.stderr.isTTY)
  readonly #readline: Interface
  readonly #lines: string[] = []
  #ended = false
  #prompting = false

  /** `onChange` is called for each line, and at the end of the input. */
  constructor(onChange: () => void, onCtrlC: () => void) {
    this.#readline = createInterface({
      input: process.stdin,
      output: this.interactive ? process.stderr : undefined,
      prompt: 'you> ',
      crlfDelay: Infinity,
    })
      .on('line', (line) => {
        this.#prompting = false
        if (line.trim()) this.#lines.push(line.replace(/^\ufeff/, ''))
        onChange()
      })
      .on('close', () => {
        this.hidePrompt()
        this.#ended = true
        onChange()
      })
      .on('SIGINT', () => (this.#prompting && this.#readline.line ? this.#eraseTyped() : onCtrlC()))
  }

  get ended(): boolean {
    return this.#ended
  }

  take(): string | undefined {
    return this.#lines.shift()
  }

  showPrompt(): void {
    if (!this.interactive || this.#ended || this.#prompting) return
    this.#prompting = true
    this.#readline.prompt(true)
  }

  /** What was typed so far comes back with the prompt. */
  hidePrompt(): void {
    if (!this.#prompting) return
    this.#prompting = false
    clearLine(process.stderr, 0)
    cursorTo(process.stderr, 0)
  }

  writeAbovePrompt(text: string): void {
    const prompting = this.#prompting
    this.hidePrompt()
    process.stderr.write(text)
    if (prompting) this.showPrompt()
  }

  close(): void {
    this.#readline.close()
    process.stdin.destroy()
  }

  #eraseTyped(): void {
    this.#readline.write(null, { ctrl: true, name: 'e' })
    this.#readline.write(null, { ctrl: true, name: 'u' })
  }
}
