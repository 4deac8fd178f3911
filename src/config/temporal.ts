import { z } from 'zod'

const word = z.string().min(1)
const DAY_MS = 24 * 60 * 60 * 1000

const temporal = z
  .strictObject({
    address: word,
    namespace: word,
    taskQueue: word,
    /** `ca`, `cert` and `key` are paths of PEM files. */
    tls: z.union([
      z.boolean(),
      z
        .strictObject({ ca: word, cert: word, key: word, serverName: word })
        .partial()
        .refine(({ cert, key }) => !cert === !key, 'Give "cert" and "key" together'),
    ]),
    /** The variable that holds the API key. */
    apiKeyEnv: word,
    /** How often a worker reports on a child, and a coordinator looks. */
    heartbeatMs: z.int().min(50).max(60_000),
    /** The silence after which a worker counts as lost. */
    workerTimeoutMs: z.int().min(1000).max(DAY_MS),
    /** How long children go on after their coordinator has died. */
    unattendedMs: z
      .int()
      .min(1000)
      .max(7 * DAY_MS),
  })
  .partial()

export type TemporalConfig = z.infer<typeof temporal>

export const temporalConfig = { temporal }
