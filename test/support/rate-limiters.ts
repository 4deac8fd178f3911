// How servers count requests. Each gives a function that says whether a request at `now` (in ms) is admitted.

export function tokenBucket(perSecond, burst = perSecond) {
  let tokens = burst
  let last
  return (now) => {
    tokens = Math.min(burst, tokens + ((now - (last ?? now)) * perSecond) / 1000)
    last = now
    if (tokens < 1) return false
    tokens--
    return true
  }
}

export function fixedWindow(perSecond, offsetMs = 0) {
  let window
  let count = 0
  return (now) => {
    const current = Math.floor((now + offsetMs) / 1000)
    if (current !== window) [window, count] = [current, 0]
    return ++count <= perSecond
  }
}

export function slidingWindow(perSecond) {
  const admitted = []
  return (now) => !(admitted.at(-perSecond) > now - 1000) && admitted.push(now) > 0
}
