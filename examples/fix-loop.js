// Check, fix, and check again, a bounded number of times. args: {"command": "npm test", "maxFixes": 3}
const { command, maxFixes = 3 } = args
const CHECK = {
  type: 'object',
  properties: { passed: { type: 'boolean' }, problems: { type: 'string' } },
  required: ['passed', 'problems'],
}

for (let fixes = 0; ; fixes++) {
  const check = await agent(`Run \`${command}\` and report whether it passes. Change nothing.`, {
    label: `check ${fixes + 1}`,
    schema: CHECK,
  })
  if (check === null) return { status: 'check failed', fixes }
  if (check.passed) return { status: 'passed', fixes }
  if (fixes >= maxFixes) return { status: 'gave up', fixes, problems: check.problems }

  const fix = await agent(`Fix the cause of these failures. Do not weaken a test.\n\n${check.problems}`, {
    label: `fix ${fixes + 1}`,
  })
  if (fix === null) return { status: 'fix failed', fixes, problems: check.problems }
}
