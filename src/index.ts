export { FanfoldError } from './errors.ts'
