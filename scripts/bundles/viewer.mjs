import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'

const OUT = 'dist/viewer'

export default async function bundleViewer({ build }) {
  await mkdir(OUT, { recursive: true })
  const { outputFiles, metafile } = await build({
    entryPoints: [
      { in: 'src/viewer/page/main.tsx', out: 'page' },
      { in: 'src/viewer/page/styles/page.css', out: 'page' },
    ],
    outdir: OUT,
    bundle: true,
    minify: true,
    target: 'es2022',
    metafile: true,
    write: false,
  })
  const bundled = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  )
  for (const { path, text } of outputFiles) {
    await writeFile(path, path.endsWith('.js') ? (await notices(bundled)) + text : text)
  }

  // Mermaid's own build is copied as it is, since bundling it takes seconds. It names its third parties itself.
  const mermaid = await readFile('node_modules/mermaid/dist/mermaid.min.js')
  await writeFile(join(OUT, 'mermaid.js'), [await notices(['node_modules/mermaid']), mermaid])
}

/** The licences of the packages in `folders`, as a comment, so that they travel with every exported page. */
async function notices(folders) {
  const texts = [...new Set(folders)].toSorted().map(async (folder) => {
    const licence = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name))
    return `${basename(folder)}\n\n${(await readFile(join(folder, licence), 'utf8')).trim()}`
  })
  return `/*! Bundled software\n\n${(await Promise.all(texts)).join('\n\n---\n\n')}\n*/\n`
}
