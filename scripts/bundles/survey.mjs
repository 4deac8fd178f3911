export default function bundleSurveyThread({ build, node }) {
  const entryPoints = ['src/shell-sandbox/survey/thread-main.ts']
  return build({ ...node, entryPoints, outfile: 'dist/survey-thread.js' })
}
