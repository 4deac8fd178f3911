const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, cyan: 36 }

export type Style = keyof typeof CODES
export type Paint = (style: Style, text: string) => string

export function painter(color: boolean): Paint {
  return (style, text) => {
    const code = CODES[style]
    return color && text ? `\u001b[${code}m${text}\u001b[${code < 30 ? 22 : 39}m` : text
  }
}
