import { createContext } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import { recall, remember } from './storage.ts'

type Theme = 'light' | 'dark'

const KEY = 'fanfold-theme'
const systemIsDark = matchMedia('(prefers-color-scheme: dark)')

export const ThemeContext = createContext<Theme>('light')

function systemTheme(): Theme {
  return systemIsDark.matches ? 'dark' : 'light'
}

/** The theme and a switch for it. Switching back to the system's theme follows the system again. */
export function useTheme(): [Theme, () => void] {
  const [system, setSystem] = useState(systemTheme)
  const [choice, setChoice] = useState(() => recall(KEY))
  const theme = choice === 'light' || choice === 'dark' ? choice : system
  useLayoutEffect(() => systemIsDark.addEventListener('change', () => setSystem(systemTheme())), [])
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme])
  const toggle = (): void => {
    const other = theme === 'dark' ? 'light' : 'dark'
    const next = other === system ? 'system' : other
    remember(KEY, next)
    setChoice(next)
  }
  return [theme, toggle]
}
