/** Such labels often differ only in their last letters, so a view that lacks room keeps those. */
export function endsInPath(label: string): boolean {
  const slash = label.lastIndexOf('/')
  return slash > 0 && !label.includes(' ', slash)
}
