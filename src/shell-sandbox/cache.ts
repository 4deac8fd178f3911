const MAX_ENTRIES = 256

/** What one command's sandbox can take over from earlier ones. Every entry is checked against the files before use. */
export class SandboxCache {
  readonly #entries = new Map<string, { version: string; value: Promise<unknown> }>()

  /** Calls `make` unless it was called for the same `key` and `version`. Without a version it always does. */
  async remember<Value>(
    key: string,
    version: string | undefined,
    make: () => Promise<Value>,
  ): Promise<Value> {
    if (version === undefined) return make()
    const known = this.#entries.get(key)
    const entry = known?.version === version ? known : { version, value: make() }
    // A Map keeps the order of insertion, so its first key is the one that was used longest ago.
    this.#entries.delete(key)
    this.#entries.set(key, entry)
    if (this.#entries.size > MAX_ENTRIES) this.#entries.delete(this.#entries.keys().next().value ?? '')
    try {
      return (await entry.value) as Value
    } catch (error) {
      this.#entries.delete(key)
      throw error
    }
  }
}
