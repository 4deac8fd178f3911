// PENDING: the signatures are the contract; the owner of this file writes the bodies and deletes this line.
import type { JsonObject } from '../json.ts'

export type Meta = {
  name: string
  description: string
  whenToUse?: string
  phases?: { title: string; detail?: string; provider?: string; model?: string }[]
  argsSchema?: JsonObject
}
