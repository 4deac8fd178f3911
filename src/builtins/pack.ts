/** Joins neighbours into groups of at most `most`. An item that is larger by itself is a group of its own. */
export function pack<Item>(items: readonly Item[], most: number, sizeOf: (item: Item) => number): Item[][] {
  const groups: Item[][] = []
  let size = 0
  for (const item of items) {
    const group = groups.at(-1)
    size += sizeOf(item)
    if (group && size <= most) group.push(item)
    else {
      groups.push([item])
      size = sizeOf(item)
    }
  }
  return groups
}
