const HEADER_BYTES = 8
const EXPORT_SECTION = 7

/** Finds the export section of a WebAssembly binary, and makes another that has only `names`. */
export function trimExports(wasm, names) {
  let at = HEADER_BYTES
  function readNumber() {
    let value = 0
    for (let scale = 1; ; scale *= 128) {
      value += (wasm[at] & 127) * scale
      if (wasm[at++] < 128) return value
    }
  }

  let from
  for (let skip = 0; wasm[from] !== EXPORT_SECTION; skip = readNumber()) {
    from = at + skip
    at = from + 1
  }

  const kept = []
  for (let left = readNumber(); left > 0; left--) {
    const start = at
    const length = readNumber()
    const name = wasm.toString('utf8', at, at + length)
    // The name is followed by one byte for its kind, and an index.
    at += length + 1
    readNumber()
    if (names.has(name)) kept.push(wasm.subarray(start, at))
  }
  const body = Buffer.concat([encodeNumber(kept.length), ...kept])
  const section = Buffer.concat([Buffer.of(EXPORT_SECTION), encodeNumber(body.length), body])
  return { from, to: at, section: section.toString('base64') }
}

function encodeNumber(value) {
  return value < 128 ? Buffer.of(value) : Buffer.of((value & 127) | 128, ...encodeNumber(value >> 7))
}
