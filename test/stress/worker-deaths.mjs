// Preloaded into Fanfold. It ends the sandbox's worker as each step listed in $SOAK_DEATHS is sent to it.
import { Worker } from 'node:worker_threads'

const deaths = JSON.parse(process.env.SOAK_DEATHS)
const { postMessage } = Worker.prototype
let steps = 0

Worker.prototype.postMessage = function (message, ...rest) {
  postMessage.call(this, message, ...rest)
  if (message?.type !== 'step' || !deaths.includes(++steps)) return
  console.error('The soak ended a worker.')
  void this.terminate()
}
