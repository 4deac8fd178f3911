import { z } from 'zod'

export const providersConfig = {
  /** External agents, by the name that `--provider` and agent types use. */
  providers: z.record(z.string(), z.looseObject({})),
}
