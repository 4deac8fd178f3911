// Fan out over files, then have a fresh agent verify each claim. args: ["src/a.js", "src/b.js"]
const CLAIMS = {
  type: 'object',
  properties: { claims: { type: 'array', items: { type: 'string' } } },
  required: ['claims'],
}
const VERDICT = { type: 'object', properties: { holds: { type: 'boolean' } }, required: ['holds'] }

return pipeline(
  args,
  (file) => agent(`List the errors that ${file} fails to handle.`, { phase: 'Find', schema: CLAIMS }),
  async (found, file) => {
    if (found === null) return { file, failed: true }
    const claims = await parallel(
      found.claims.map((claim) => async () => {
        const verdict = await agent(`Try to refute this claim about ${file}: ${claim}`, {
          phase: 'Verify',
          schema: VERDICT,
        })
        return { claim, holds: verdict === null ? 'unverified' : verdict.holds }
      }),
    )
    return { file, claims }
  },
)
