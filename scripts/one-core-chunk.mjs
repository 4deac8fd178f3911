import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'

const CORE = 'src/runtime.ts'
/** Loaded before the CLI knows its command. */
const STARTERS = ['src/cli/program.ts', 'src/sandbox/early-thread.ts']

/**
 * An esbuild plugin. esbuild makes a chunk for each set of entry points that share a file, which cuts the runtime into
 * dozens, and Node takes about a millisecond to load each. What is loaded on demand beside a runtime is therefore
 * made to import all of it. `inputs` is from the metafile of a build without the plugin.
 */
export function oneCoreChunk(inputs) {
  function reachable(start, kinds) {
    const files = new Set([start])
    for (const file of files) {
      for (const { path, kind, external } of inputs[file].imports)
        if (!external && kinds.includes(kind)) files.add(path)
    }
    return files
  }

  const loadedWith = (file) => reachable(file, ['import-statement'])
  const allFrom = (file) => reachable(file, ['import-statement', 'dynamic-import'])
  const onDemand = Object.values(inputs)
    .flatMap(({ imports }) => imports)
    .filter(({ kind, external }) => kind === 'dynamic-import' && !external)
    .map(({ path }) => path)
  // Such as `fanfold check`, and all that it loads.
  const independent = onDemand.filter(
    (file) => file.startsWith('src/cli/commands/') && !allFrom(file).has(CORE),
  )
  const spared = new Set([
    ...STARTERS,
    ...loadedWith(CORE),
    ...independent.flatMap((file) => [...allFrom(file)]),
  ])
  const paths = new Set(onDemand.filter((file) => !spared.has(file)).map((file) => resolve(file)))

  return {
    name: 'one-core-chunk',
    setup(build) {
      build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        if (!paths.has(path)) return undefined
        return {
          contents: `import ${JSON.stringify(resolve(CORE))};${await readFile(path, 'utf8')}`,
          loader: 'ts',
        }
      })
    },
  }
}
