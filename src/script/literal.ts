import type { AnyNode, Property } from 'acorn'

/**
 * The value of an expression that is plain data, read without running anything. Each part that is not goes to
 * `computed`, whose answer stands in for it.
 */
export function literalValue(node: AnyNode, computed: (node: AnyNode) => unknown): unknown {
  const valueOf = (inner: AnyNode): unknown => literalValue(inner, computed)
  switch (node.type) {
    case 'Literal':
      return node.regex || node.bigint ? computed(node) : node.value
    case 'Identifier':
      return node.name === 'undefined' ? undefined : computed(node)
    case 'TemplateLiteral':
      return node.expressions.length === 0 ? node.quasis[0]?.value.cooked : computed(node)
    case 'UnaryExpression': {
      // Minifiers write true as !0.
      const value = node.argument.type === 'Literal' ? node.argument.value : undefined
      if (typeof value !== 'number') return computed(node)
      return node.operator === '-' ? -value : node.operator === '!' ? !value : computed(node)
    }
    case 'BinaryExpression': {
      const parts: unknown[] = []
      let left: AnyNode = node
      for (; left.type === 'BinaryExpression' && left.operator === '+'; left = left.left)
        parts.push(valueOf(left.right))
      if (left !== node) parts.push(valueOf(left))
      return left !== node && parts.every((part) => typeof part === 'string')
        ? parts.reverse().join('')
        : computed(node)
    }
    case 'ArrayExpression':
      return node.elements.map((element) => (element ? valueOf(element) : computed(node)))
    case 'ObjectExpression':
      return Object.fromEntries(
        node.properties.flatMap((property) => {
          const key = property.type === 'Property' ? keyOf(property) : undefined
          if (property.type === 'Property' && key !== undefined) return [[key, valueOf(property.value)]]
          computed(property)
          return []
        }),
      )
    default:
      return computed(node)
  }
}

/** `undefined` if only running the script would tell. */
export function keyOf({ key, computed }: Property): string | undefined {
  if (key.type === 'Literal') return String(key.value)
  return key.type === 'Identifier' && !computed ? key.name : undefined
}
