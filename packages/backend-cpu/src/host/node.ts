import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import type { Thread } from '../runtime/protocol.ts';

export const availableCores = availableParallelism;

/** It blocks, since `waitAsync` would let the process end while only workers are busy. */
export const sleepOn = Atomics.wait;

export function startThread(source: string, onDeath: (reason: string) => void): Thread {
  // Loading this takes up to 10 ms, which a run on one thread need not wait for.
  const { Worker }: typeof import('node:worker_threads') = createRequire(process.execPath)('node:worker_threads');
  const program = `import { parentPort } from 'node:worker_threads';${source}\nparentPort.on('message', receive);`;
  // The caller's flags and preloads are not for this thread.
  const worker = new Worker(new URL(`data:text/javascript,${encodeURIComponent(program)}`), { execArgv: [], env: {} });
  worker.on('error', (error) => onDeath(error.message));
  worker.on('exit', (code) => onDeath(`it exited with code ${code}`));
  worker.unref();
  return { post: (message) => worker.postMessage(message), stop: () => void worker.terminate() };
}
