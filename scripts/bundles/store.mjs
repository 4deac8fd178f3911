export default function bundleStore({ build, node }) {
  return build({
    ...node,
    format: 'cjs',
    entryPoints: ['src/store/checkpoint-worker.ts'],
    outfile: 'dist/checkpoint-worker.cjs',
  })
}
