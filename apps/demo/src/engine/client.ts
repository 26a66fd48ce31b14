// The page's side of the worker in which all computing happens.

import { untilAborted } from '@tensel/ir/internal';
import { type Remote, wrap } from 'comlink';
import { kindOf, lostScript } from '../failures.ts';
import type { Api } from './worker.ts';

export type RemoteApi = Remote<Api>;

interface Connection {
  worker: Worker;
  api: RemoteApi;
  failure: Promise<never>;
}

function connect(): Connection {
  const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
  const failure = new Promise<never>((_, reject) => {
    worker.onerror = ({ message }) => reject(message ? new DOMException(message) : lostScript());
  });
  return { worker, api: wrap(worker), failure };
}

/** Starts its worker when it is first called, and again after `end`. */
export class Engine {
  #connection: Connection | undefined;

  /** Rejects as soon as the signal aborts. */
  async call<Result>(signal: AbortSignal, ask: (api: RemoteApi) => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    if (!this.#connection) {
      this.#connection = connect();
      this.#connection.failure.catch(() => this.end());
    }
    const { api, failure } = this.#connection;
    const abort = (): void => void api.abort();
    signal.addEventListener('abort', abort);
    try {
      return await untilAborted(Promise.race([ask(api), failure]), signal);
    } catch (error) {
      // A worker never asks again for a script that it once failed to get.
      if (!signal.aborted && ['io', 'unforeseen'].includes(kindOf(error))) this.end();
      throw error;
    } finally {
      signal.removeEventListener('abort', abort);
    }
  }

  /** Stops whatever it does, downloads included, and frees its models. */
  end(): void {
    this.#connection?.worker.terminate();
    this.#connection = undefined;
  }
}

export const engine = new Engine();
