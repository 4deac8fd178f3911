// Taken before any script runs, so that the hooks work whatever a script does to globals and prototypes.
export const { isArray } = Array
export const { parse, stringify } = JSON
export const { getOwnPropertySymbols, getPrototypeOf, hasOwn, keys } = Object
export const { isFinite } = Number
export const { imul } = Math
export const NativeError = Error
export const NativePromise = Promise
export const toText = String

function unbind<This, Args extends unknown[], Value>(method: (this: This, ...args: Args) => Value) {
  return Function.prototype.call.bind(method) as (self: This, ...args: Args) => Value
}

export const isWellFormed = unbind(String.prototype.isWellFormed)
export const slice = unbind(String.prototype.slice)
export const isEnumerable = unbind(Object.prototype.propertyIsEnumerable)
export const exec = unbind(RegExp.prototype.exec)

/** Gives a collection its own copy of its methods. */
export function pinned<Collection extends object>(collection: Collection): Collection {
  return Object.defineProperties(collection, Object.getOwnPropertyDescriptors(getPrototypeOf(collection)))
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null
}
