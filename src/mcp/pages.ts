import { pageOf, type Page } from '../tools/delegation/context.ts'

/** The size of text blocks as the bytes of their JSON, which is the most that a host can count. */
export function sizeOf(blocks: readonly string[]): number {
  return Buffer.byteLength(JSON.stringify(blocks.map((text) => ({ type: 'text', text }))))
}

/** As much of `text` from `offset` as takes about `bytes` once it is a string in a result's JSON. */
export function pageWithin(text: string, offset: number, bytes: number): Page {
  for (let length = bytes; ;) {
    const cut = pageOf(text, offset, length)
    const size = sizeOf([JSON.stringify(cut.page)])
    if (size <= bytes) return cut
    length = Math.floor((cut.page.length * bytes) / size)
  }
}
