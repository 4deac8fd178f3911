// Drives QuickJS through its WebAssembly exports. The wrapper in quickjs-wasi restores asynchronously, touches the
// whole stack as it does, and allocates several objects for each value, so only the build uses it.
import { readFileSync } from 'node:fs'
import type { QuickJS } from 'quickjs-wasi'
import type * as prelude from '../guest/prelude.ts'
import type { WorkerFiles } from '../protocol.ts'

type Exports = ReturnType<QuickJS['_getExports']> & {
  memory: { buffer: ArrayBuffer; grow(pages: number): number }
}
type Entry = keyof typeof prelude

/** Addresses in the heap image, which scripts/bundles/sandbox.mjs defines. */
declare const LAYOUT: {
  heapStart: number
  undefinedValue: number
  entries: Record<Entry, number>
  /** Where the module lists its exports, and a list of only those that this file uses. */
  exports: { from: number; to: number; section: string }
}
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object
  Instance: new (module: object, imports: object) => { exports: Exports }
}

export interface Image {
  module: object
  heap: Uint8Array
}

/** A value that lives in the VM. */
export interface Handle {
  pointer: number
}

/** Throwing from a callback unwinds the VM past every `catch` of the script. The VM cannot be used after that. */
export interface VmHost {
  /** Called every few thousand instructions, and inside regular expressions. */
  poll(): void
  emit(kind: number, text: string, details: string): number
  now(): number
}

/** The VM could not allocate something. */
export class VmFull extends Error {}

const PAGE = 65_536
const MAX_ARGUMENTS = 5
/** Growing ahead of need stops this far short of the memory limit. */
const GROWTH_MARGIN = 2 * 2 ** 20
const MAX_GROWTH = 32 * 2 ** 20
/** QuickJS frees all but cycles at once. Its search for those visits every object, so a small heap is spared it. */
const FIRST_COLLECTION = 8 * 2 ** 20
const WASI_UNSUPPORTED = 52

export function loadImage(files: WorkerFiles): Image {
  const wasm = readFileSync(files.wasm)
  const { from, to, section } = LAYOUT.exports
  const trimmed = Buffer.concat([wasm.subarray(0, from), Buffer.from(section, 'base64'), wasm.subarray(to)])
  return { module: new WebAssembly.Module(trimmed), heap: readFileSync(files.heap) }
}

export class Vm {
  readonly #qjs: Exports
  readonly #host: VmHost
  /** Room for the arguments of a call, or the length of a string. */
  readonly #scratch: number
  /** The reasons of rejected promises that have no handler yet, by the promise's address. */
  readonly #unhandled = new Map<number, { promise: number; reason: number }>()
  readonly #maxBytes: number
  #view = Buffer.alloc(0)
  #roomyBytes: number

  constructor({ module, heap }: Image, host: VmHost, maxBytes: number) {
    this.#host = host
    // Each instance's own exports have a shape of their own, which would undo V8's optimising of this class.
    this.#qjs = { ...new WebAssembly.Instance(module, this.#imports()).exports }
    const { memory } = this.#qjs
    memory.grow((LAYOUT.heapStart + heap.length - memory.buffer.byteLength) / PAGE)
    this.#memory.set(heap, LAYOUT.heapStart)
    this.#scratch = this.#qjs.wasm_malloc(4 * MAX_ARGUMENTS)
    this.#qjs.qjs_set_memory_limit(maxBytes)
    this.#qjs.qjs_set_gc_threshold(Math.min(FIRST_COLLECTION, maxBytes / 32))
    this.#maxBytes = maxBytes
    this.#roomyBytes = this.bytes + 4 * PAGE
  }

  /** WebAssembly memory never shrinks, so this is the most that the heap has ever needed. */
  get bytes(): number {
    return this.#memory.length - LAYOUT.heapStart
  }

  /**
   * The VM's allocator grows its memory 64 KB at a time, and V8 collects garbage every few times that it does.
   * So once the heap is seen to grow, this grows it in one large piece. Pages cost nothing until they are used.
   */
  makeRoom(): void {
    const { bytes } = this
    if (bytes <= this.#roomyBytes) return
    const growth = Math.min(2 * bytes, MAX_GROWTH, this.#maxBytes - GROWTH_MARGIN - bytes)
    if (growth > 0) this.#qjs.wasm_free(this.#qjs.wasm_malloc(growth))
    this.#roomyBytes = this.bytes
  }

  /** Calls a function of the prelude, and frees the handles that it is given. Strings must be well formed. */
  call(entry: Entry, ...args: (Handle | string | number | undefined)[]): void {
    const qjs = this.#qjs
    const pointers: number[] = []
    for (const value of args) pointers.push(this.#toPointer(value))
    const memory = this.#memory
    let at = this.#scratch
    for (const pointer of pointers) at = memory.writeInt32LE(pointer, at)
    const result = qjs.qjs_call(LAYOUT.entries[entry], LAYOUT.undefinedValue, args.length, this.#scratch)
    if (qjs.qjs_is_exception(result)) {
      if (entry === 'fail') throw new VmFull()
      this.#failWithException()
    }
    qjs.qjs_free_value(result)
    for (const pointer of pointers) qjs.qjs_free_value(pointer)
  }

  evaluate(source: string, file: string): { value: Handle } | { error: Handle } {
    const qjs = this.#qjs
    const pointer = this.#withBytes(`${file}\0`, (name) =>
      this.#withBytes(`${source}\0`, (code, length) => qjs.qjs_eval(code, length - 1, name, 0)),
    )
    return qjs.qjs_is_exception(pointer) ? { error: this.#takeException() } : { value: { pointer } }
  }

  /** Runs one microtask, if there is one. */
  runJob(): boolean {
    const status = this.#qjs.qjs_execute_pending_job()
    if (status < 0) this.#failWithException()
    return status !== 0
  }

  /** The first `count` reasons that nothing has handled. All are forgotten. */
  takeUnhandled(count: number): Handle[] {
    const first = [...this.#unhandled.values()].slice(0, count)
    this.#unhandled.clear()
    return first.map(({ reason }) => ({ pointer: reason }))
  }

  #failWithException(): void {
    this.call('fail', this.#takeException(), 'SCRIPT_ERROR')
  }

  #takeException(): Handle {
    const pointer = this.#qjs.qjs_get_exception()
    // Running out of memory is the one error that scripts cannot catch, since interrupts unwind the VM instead.
    if (this.#qjs.qjs_is_uncatchable_error(pointer)) throw new VmFull()
    return { pointer }
  }

  get #memory(): Buffer {
    // Growing the memory empties every view of it.
    if (this.#view.length === 0) this.#view = Buffer.from(this.#qjs.memory.buffer)
    return this.#view
  }

  #toPointer(value: Handle | string | number | undefined): number {
    const qjs = this.#qjs
    if (typeof value === 'object') return value.pointer
    if (typeof value === 'number') return qjs.qjs_new_number(value)
    if (value === undefined) return qjs.qjs_get_undefined()
    const pointer = this.#withBytes(value, qjs.qjs_new_string)
    if (qjs.qjs_is_exception(pointer)) throw new VmFull()
    return pointer
  }

  #withBytes(text: string, use: (pointer: number, length: number) => number): number {
    const length = Buffer.byteLength(text)
    const pointer = this.#qjs.wasm_malloc(length + 1)
    if (pointer === 0) throw new VmFull()
    // Equal lengths mean ASCII, which needs no encoding.
    this.#memory.write(text, pointer, length, length === text.length ? 'latin1' : 'utf8')
    const result = use(pointer, length)
    this.#qjs.wasm_free(pointer)
    return result
  }

  #readString(value: number): string {
    const start = this.#qjs.qjs_get_string_len(value, this.#scratch)
    if (start === 0) throw new VmFull()
    const memory = this.#memory
    const text = memory.toString('utf8', start, start + memory.readInt32LE(this.#scratch))
    this.#qjs.qjs_free_cstring(start)
    return text
  }

  /** The arguments are those of `emit` in guest/send.ts. */
  #emit(count: number, argv: number): number {
    this.makeRoom()
    const qjs = this.#qjs
    const argument = (index: number) => this.#memory.readInt32LE(argv + 4 * index)
    const text = this.#readString(argument(1))
    const id = this.#host.emit(
      qjs.qjs_get_float64(argument(0)),
      count > 3 ? String(JSON.parse(text)) : text,
      count > 2 ? this.#readString(argument(2)) : '',
    )
    return qjs.qjs_new_number(id)
  }

  #trackRejection(promise: number, reason: number, handled: number): void {
    const qjs = this.#qjs
    // The Promise constructor turns even an uncatchable error into a rejection.
    if (qjs.qjs_is_uncatchable_error(reason)) throw new VmFull()
    const address = qjs.qjs_get_value_ptr(promise)
    if (!handled) return void this.#unhandled.set(address, { promise, reason })
    const earlier = this.#unhandled.get(address)
    this.#unhandled.delete(address)
    for (const pointer of [promise, reason, ...Object.values(earlier ?? {})]) qjs.qjs_free_value(pointer)
  }

  /** Everything that the VM can reach. */
  #imports() {
    const unsupported = () => WASI_UNSUPPORTED
    return {
      env: {
        host_call: (_name: number, _length: number, _self: number, count: number, argv: number) =>
          this.#emit(count, argv),
        host_interrupt: () => {
          this.#host.poll()
          this.makeRoom()
          return 0
        },
        host_promise_rejection: this.#trackRejection.bind(this),
        host_get_timezone_offset: () => 0,
        host_module_normalize: () => 0,
        host_module_load: () => 0,
      },
      wasi_snapshot_preview1: {
        clock_time_get: (_id: number, _precision: bigint, result: number) => {
          this.#memory.writeBigInt64LE(BigInt(Math.floor(this.#host.now())) * 1_000_000n, result)
          return 0
        },
        fd_close: unsupported,
        fd_fdstat_get: unsupported,
        fd_seek: unsupported,
        fd_write: unsupported,
        random_get: unsupported,
      },
    }
  }
}
