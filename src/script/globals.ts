/** What the sandbox defines. */
export const GLOBALS: ReadonlySet<string> = new Set(
  `agent parallel pipeline phase log args budget workflow console
  globalThis undefined NaN Infinity eval isFinite isNaN parseFloat parseInt
  decodeURI decodeURIComponent encodeURI encodeURIComponent escape unescape
  Object Function Array Boolean Number BigInt String Symbol Date RegExp Math JSON Reflect Proxy Promise Iterator
  Map Set WeakMap WeakSet WeakRef FinalizationRegistry
  Error AggregateError EvalError RangeError ReferenceError SyntaxError TypeError URIError
  ArrayBuffer SharedArrayBuffer DataView Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array
  Uint32Array BigInt64Array BigUint64Array Float16Array Float32Array Float64Array`.split(/\s+/),
)

const ADVICE: [names: RegExp, advice: string][] = [
  [
    /^(set|clear)(Timeout|Interval|Immediate)$/,
    'Scripts have no timers. Fanfold waits out rate limits itself, and agent() takes timeoutMs.',
  ],
  [
    /^(require|module|exports|process|fs|Buffer|__dirname|__filename)$/,
    'Scripts have no Node.js. Pass values in args, and let an agent work with files.',
  ],
  [/^(fetch|XMLHttpRequest|WebSocket)$/, 'Scripts have no network. Let an agent fetch it.'],
  [/^crypto$/, 'For an id, use a counter or Math.random().'],
  [/^structuredClone$/, 'Use JSON.parse(JSON.stringify(value)).'],
  [/^meta$/, 'Only a script with "export const meta" can read it.'],
]

export function adviceOn(name: string): string {
  return (
    ADVICE.find(([names]) => names.test(name))?.[1] ??
    "Declare it, or check its spelling. A script has the hooks and the language's own globals."
  )
}
