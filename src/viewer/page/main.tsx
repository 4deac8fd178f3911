import { render } from 'preact'
import { useErrorBoundary } from 'preact/hooks'
import { messageOf } from '../../errors.ts'
import { Icon } from './icons.tsx'
import { Empty } from './parts.tsx'
import { useRoute } from './route.ts'
import { RunListPage } from './run-list.tsx'
import { RunPage } from './run/run-page.tsx'
import { snapshot } from './source.ts'
import { ThemeContext, useTheme } from './theme.ts'

function App() {
  const route = useRoute()
  const [theme, toggleTheme] = useTheme()
  const [fault] = useErrorBoundary()
  return (
    <ThemeContext.Provider value={theme}>
      <header class="top">
        <Icon name="logo" />
        <strong>Fanfold</strong>
        <nav aria-label="Breadcrumb">
          {snapshot ? <span>Exported run</span> : <a href="#/">Runs</a>}
          {route.runId && <span class="mono">{route.runId}</span>}
        </nav>
        <button
          type="button"
          class="quiet"
          aria-label="Dark theme"
          aria-pressed={theme === 'dark'}
          title="Light or dark"
          onClick={toggleTheme}
        >
          <Icon name="theme" />
        </button>
      </header>
      <main>
        {fault ? (
          <Empty title="This page failed">
            <p role="alert">{messageOf(fault)}. Reload it, or use "fanfold show" in a terminal.</p>
          </Empty>
        ) : route.runId ? (
          <RunPage key={route.runId} id={route.runId} route={route} />
        ) : (
          <RunListPage />
        )}
      </main>
    </ThemeContext.Provider>
  )
}

render(<App />, document.body.appendChild(Object.assign(document.createElement('div'), { id: 'app' })))
