/// <reference lib="es2024.sharedmemory" />
import type { Thread } from '../runtime/protocol.ts';

export function availableCores(): number {
  return globalThis.navigator?.hardwareConcurrency ?? 1;
}

/** A page's thread may not block. Without `waitAsync` this returns at once, and the caller spins. */
export function sleepOn(words: Int32Array, index: number, value: number, milliseconds: number): unknown {
  return Atomics.waitAsync?.(words, index, value, milliseconds).value;
}

export function startThread(source: string, onDeath: (reason: string) => void): Thread {
  const program = `${source}\nonmessage = ({ data }) => receive(data);`;
  const url = URL.createObjectURL(new Blob([program], { type: 'text/javascript' }));
  try {
    const worker = new Worker(url);
    worker.onerror = (event) => onDeath(event.message ?? 'the page does not allow workers from blobs');
    return {
      post: (message) => worker.postMessage(message),
      // WebKit looks the URL up only when the worker loads, so it lasts as long as the worker.
      stop() {
        worker.terminate();
        URL.revokeObjectURL(url);
      },
    };
  } catch (error) {
    URL.revokeObjectURL(url);
    throw error;
  }
}
