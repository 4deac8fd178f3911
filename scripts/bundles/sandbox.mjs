// Runs the guest's prelude once, here, and ships the VM's memory. Starting a run is then one copy.
import { mkdir, readFile, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { CompileFlags, EvalFlags, Intrinsics, QuickJS } from 'quickjs-wasi'
import { trimExports } from '../wasm-exports.mjs'

/** Of the 1 MB that the VM has. The rest is for native code, which does not always check. */
const STACK_BYTES = 768 * 1024

export default async function bundleSandbox({ build, node }) {
  const prelude = await build({
    entryPoints: ['src/sandbox/guest/prelude.ts'],
    bundle: true,
    format: 'iife',
    globalName: 'prelude',
    target: 'es2023',
    write: false,
  })
  const binary = await readFile(createRequire(import.meta.url).resolve('quickjs-wasi/quickjs.wasm'))
  const { heap, layout } = await takeImage(
    binary,
    `(function (emit) { 'use strict'; ${prelude.outputFiles[0].text}; return prelude })`,
  )
  // Each instance makes an object for every export, and QuickJS has nearly 500.
  const used = (await readFile('src/sandbox/worker/vm.ts', 'utf8')).match(/\b(?:qjs|wasm)_\w+/g)
  layout.exports = trimExports(binary, new Set(['memory', ...used]))
  await mkdir('dist', { recursive: true })
  await writeFile('dist/sandbox-heap.bin', heap)
  // A CommonJS worker starts without loading Node's module loader.
  await build({
    ...node,
    format: 'cjs',
    entryPoints: ['src/sandbox/worker/main.ts'],
    outfile: 'dist/sandbox-worker.cjs',
    define: { LAYOUT: JSON.stringify(layout) },
  })
}

async function takeImage(binary, source) {
  const wasm = await WebAssembly.compile(binary)
  // Compiling in a VM of its own keeps the parser's garbage out of the image.
  const compiler = await QuickJS.create({ wasm })
  const bytecode = compiler.compile(source, 'fanfold', EvalFlags.TYPE_GLOBAL, CompileFlags.STRIP_SOURCE)

  const vm = await QuickJS.create({
    wasm,
    intrinsics: Intrinsics.ALL & ~Intrinsics.WEAK_REF,
    // With a clock that stays at zero, every build gives the same bytes.
    wasi: (memory) => ({
      clock_time_get(_id, _precision, result) {
        new DataView(memory.buffer).setBigUint64(result, 0n, true)
        return 0
      },
    }),
    // These only switch the callbacks on. The worker supplies the real ones.
    interruptHandler: () => false,
    onUnhandledRejection() {},
  })
  const emit = vm.newFunction('emit', () => vm.undefined)
  const prelude = vm.callFunction(vm.evalBytecode(bytecode), vm.undefined, emit)
  const entries = Object.fromEntries(
    prelude.keys().map((name) => [name, vm.exportHandle(prelude.getProp(name))]),
  )
  const undefinedValue = vm.exportHandle(vm.getUndefined())
  vm._getExports().qjs_set_max_stack_size(STACK_BYTES)

  // The stack lies below the heap and is empty. Left out, it costs a run only the pages that it touches.
  const { memory, stackPointer } = vm.snapshot()
  return { heap: memory.subarray(stackPointer), layout: { heapStart: stackPointer, undefinedValue, entries } }
}
