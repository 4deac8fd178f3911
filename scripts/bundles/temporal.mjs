// Temporal's SDK bundles this file again when a worker starts, together with the SDK's own version of its import.
export default function bundleTemporalWorkflow({ build, node }) {
  return build({
    ...node,
    entryPoints: ['src/providers/temporal/workflow.ts'],
    outfile: 'dist/temporal-workflow.js',
  })
}
