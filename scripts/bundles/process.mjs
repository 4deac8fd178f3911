export default function bundleWatchdog({ build, node }) {
  return build({ ...node, entryPoints: ['src/process/watchdog-main.ts'], outfile: 'dist/watchdog.js' })
}
