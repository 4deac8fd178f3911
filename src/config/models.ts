import { z } from 'zod'

export const modelsConfig = {
  /** Maps a name that scripts use, such as `sonnet`, to `VENDOR/ID`. */
  aliases: z.record(z.string(), z.string().min(1)),
}
