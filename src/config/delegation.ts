import { z } from 'zod'

export const delegationConfig = {
  delegation: z.looseObject({}),
}
