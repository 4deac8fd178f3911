// Bundles our own source, so that the CLI starts from a few files. Dependencies stay external.
import { chmod, readdir, rm } from 'node:fs/promises'
import { build } from 'esbuild'
import { oneCoreChunk } from './one-core-chunk.mjs'

const node = { bundle: true, platform: 'node', target: 'node20', format: 'esm', packages: 'external' }
await rm('dist', { recursive: true, force: true })

const main = {
  ...node,
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
}
const { metafile } = await build({ ...main, write: false, metafile: true })

// Each file in scripts/bundles builds a part that runs elsewhere: in a worker, a VM, a browser.
const parts = await readdir(new URL('bundles', import.meta.url))
await Promise.all([
  build({ ...main, plugins: [oneCoreChunk(metafile.inputs)] }),
  ...parts.map(async (part) => (await import(`./bundles/${part}`)).default({ build, node })),
])
await chmod('dist/cli.js', 0o755)
