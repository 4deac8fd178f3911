// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
/** The files under `root` that agents can see (no ignored or secret ones), as sorted, relative paths with `/`. With or without git. */
export async function listFiles(_root: string, _options?: { signal?: AbortSignal }): Promise<string[]> {
  throw new Error('pending')
}
