import type { RefObject } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'

export const ROW_HEIGHT = 26
const SPARE_ROWS = 12

export interface VisibleRows {
  /** The topmost row in view, and how many fit. */
  top: number
  fit: number
  /** The rows to draw: those in view, and some on either side. */
  from: number
  to: number
  reveal(index: number, where?: 'nearest' | 'centre'): void
}

/** For a scrolling element that holds a sticky heading and then rows, all of the same height. */
export function useVisibleRows(scroller: RefObject<HTMLElement | null>): VisibleRows {
  const [top, setTop] = useState(0)
  const [fit, setFit] = useState(0)
  useLayoutEffect(() => {
    const element = scroller.current
    if (!element) return undefined
    const measure = (): void => {
      setTop(Math.floor(element.scrollTop / ROW_HEIGHT))
      setFit(Math.floor(element.clientHeight / ROW_HEIGHT) - 1)
    }
    const observer = new ResizeObserver(measure)
    observer.observe(element)
    element.addEventListener('scroll', measure, { passive: true })
    return () => observer.disconnect()
  }, [])

  const reveal: VisibleRows['reveal'] = (index, where = 'nearest') => {
    const element = scroller.current
    if (!element) return
    const atTop = index * ROW_HEIGHT
    const atBottom = atTop + 2 * ROW_HEIGHT - element.clientHeight
    const nearest = Math.min(atTop, Math.max(atBottom, element.scrollTop))
    if (nearest !== element.scrollTop)
      element.scrollTop = where === 'centre' ? (atTop + atBottom) / 2 : nearest
  }
  return { top, fit, from: Math.max(0, top - SPARE_ROWS), to: top + fit + SPARE_ROWS, reveal }
}
