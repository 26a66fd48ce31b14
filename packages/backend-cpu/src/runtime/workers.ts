// The worker threads: starting them, sending them work, and noticing their death.
import { messageOf } from '@tensel/ops/internal';
import { startThread } from '#host';
import type { Heap } from './heap.ts';
import type { Library } from './library.ts';
import { BUSY, type Slice, type Thread, WORKER_SOURCE } from './protocol.ts';

interface Worker {
  readonly thread: Thread;
  /** How many modules of each library it has been sent. */
  readonly sent: Map<Library, number>;
}

export class Workers {
  /** Why no more are started, once one could not be. */
  refusal: string | undefined;
  /** Why one died inside a slice, whose task may thus never end. */
  loss: string | undefined;
  readonly #heap: Heap;
  readonly #ticketLoop: WebAssembly.Module;
  /** By thread number; the caller is 0. */
  readonly #running = new Map<number, Worker>();

  constructor(heap: Heap, ticketLoop: WebAssembly.Module) {
    this.#heap = heap;
    this.#ticketLoop = ticketLoop;
  }

  get isAnyBusy(): boolean {
    return [...this.#running.keys()].some((number) => Atomics.load(this.#heap.words(), BUSY + number));
  }

  /** Starts those that are missing for so many threads, the caller's included. */
  start(threads: number): void {
    for (let number = 1; number < threads && !this.refusal; number++) {
      if (!this.#running.has(number)) this.#startOne(number);
    }
  }

  send(number: number, library: Library, slice: Slice, place: number, scratch: number): void {
    const worker = this.#running.get(number);
    if (!worker) return;
    const modules = library.modules.slice(worker.sent.get(library) ?? 0);
    worker.thread.post({ ...slice, library: library.id, modules, place, scratch });
    worker.sent.set(library, library.modules.length);
  }

  forget(library: Library): void {
    for (const { thread, sent } of this.#running.values())
      if (sent.delete(library)) thread.post({ forget: library.id });
  }

  stop(): void {
    for (const number of this.#running.keys()) this.#remove(number);
  }

  /** Gives whether it was inside a slice. */
  #remove(number: number): boolean {
    this.#running.get(number)?.thread.stop();
    this.#running.delete(number);
    return Atomics.exchange(this.#heap.words(), BUSY + number, 0) !== 0;
  }

  #startOne(number: number): void {
    try {
      const thread = startThread(WORKER_SOURCE, (reason) => {
        if (this.#running.get(number)?.thread !== thread) return;
        if (this.#remove(number)) this.loss = reason;
        else this.refusal = reason;
      });
      thread.post({ memory: this.#heap.memory, ticketLoop: this.#ticketLoop, thread: number });
      this.#running.set(number, { thread, sent: new Map() });
    } catch (error) {
      this.refusal = messageOf(error);
    }
  }
}
