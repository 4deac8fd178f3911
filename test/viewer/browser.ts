import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { launchChromium } from './chromium.ts'

/** One browser for a file of tests. Each `visit` has storage of its own, and fails its test if the page throws. */
export function useBrowser() {
  let browser
  beforeAll(async () => void (browser = await launchChromium()))
  afterAll(() => browser?.close())
  return async function visit(url, options = {}) {
    const context = await browser.newContext({
      viewport: { width: 1366, height: 800 },
      reducedMotion: 'reduce',
      ...options,
    })
    context.setDefaultTimeout(45_000)
    const errors = []
    const requests = []
    context.on('weberror', (error) => errors.push(error.error().message))
    context.on(
      'console',
      (message) => /Content Security Policy/.test(message.text()) && errors.push(message.text()),
    )
    context.on('request', (request) => requests.push(request.url()))
    onTestFinished(async () => {
      await context.close()
      expect(errors).toEqual([])
    })
    const page = await context.newPage()
    await page.goto(url)
    return {
      page,
      requests,
      row: (name) => page.getByRole('treeitem', { name }),
      tab: (name) => page.getByRole('tab', { name }).click(),
      panel: page.getByRole('complementary', { name: 'Agent' }),
    }
  }
}

export function eventually(read) {
  return expect.poll(read, { timeout: 45_000 })
}
