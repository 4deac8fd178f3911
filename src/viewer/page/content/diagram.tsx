import type { Mermaid } from 'mermaid'
import { useContext, useEffect, useState } from 'preact/hooks'
import { messageOf } from '../../../errors.ts'
import { ThemeContext } from '../theme.ts'

declare const mermaid: Mermaid

interface Drawing {
  url: string
  width?: number
}

let loading: Promise<void> | undefined

/** Mermaid is many times the size of the page, so it runs only once there is a diagram to show. */
function loadMermaid(): Promise<void> {
  return (loading ??= new Promise((resolve, reject) => {
    const script = document.createElement('script')
    const embedded = document.getElementById('mermaid-source')?.textContent
    if (embedded) script.textContent = embedded
    else script.src = '/mermaid.js'
    script.addEventListener('load', () => resolve())
    script.addEventListener('error', () => {
      loading = undefined
      reject(new Error('Mermaid could not be loaded'))
    })
    document.head.append(script)
    if (embedded) resolve()
  }))
}

/**
 * The drawing is shown as an image. An SVG image runs no script, follows no link, loads nothing and cannot style
 * the page, whatever its source asked of Mermaid.
 */
async function draw(source: string, dark: boolean): Promise<Drawing> {
  await loadMermaid()
  mermaid.initialize({
    startOnLoad: false,
    securityLevel: 'stricter',
    suppressErrorRendering: true,
    // Layout runs on the page's thread.
    maxEdges: 500,
    theme: dark ? 'dark' : 'neutral',
  })
  const { svg } = await mermaid.render('diagram', source)
  const width = /viewBox="\S+ \S+ ([\d.]+)/.exec(svg)?.[1]
  return {
    url: `data:image/svg+xml,${encodeURIComponent(svg)}`,
    width: width ? Math.ceil(Number(width)) : undefined,
  }
}

export function Diagram({ source }: { source: string }) {
  const theme = useContext(ThemeContext)
  const [drawing, setDrawing] = useState<Drawing>()
  const [problem, setProblem] = useState<string>()
  const [fullSize, setFullSize] = useState(false)
  useEffect(() => {
    draw(source, theme === 'dark').then(setDrawing, (error: unknown) => setProblem(messageOf(error)))
  }, [source, theme])

  if (!drawing) {
    return (
      <figure>
        <figcaption class="muted">
          {problem ? `This diagram cannot be drawn: ${problem}` : 'Drawing a diagram…'}
        </figcaption>
        {problem && <pre>{source}</pre>}
      </figure>
    )
  }
  return (
    <figure>
      <div class={fullSize ? 'drawing full-size' : 'drawing'}>
        <img src={drawing.url} width={drawing.width} alt="Diagram. Its source follows." />
      </div>
      <button type="button" class="quiet" aria-pressed={fullSize} onClick={() => setFullSize(!fullSize)}>
        Full size
      </button>
      <details>
        <summary>Diagram source</summary>
        <pre>{source}</pre>
      </details>
    </figure>
  )
}
