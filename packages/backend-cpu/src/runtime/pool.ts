// The threads that all models share. The caller's thread works too, and gives way to its event loop between tasks.
import { isPauseDue, Mutex, pause } from '@tensel/ir/internal';
import { messageOf, TenselError } from '@tensel/ops/internal';
import { sleepOn, startThread } from '#host';
import { Heap } from './heap.ts';
import type { Library } from './library.ts';
import { BUSY, DONE, type JobMessage, SLEEPERS, type Thread, TICKET, WORKER_SOURCE } from './protocol.ts';

/** About 0.1 ms. A longer wait suggests that a worker has lost its core, and could use the caller's. */
const CALLER_SPINS = 1000;
/** Keeps the event loop turning while no task ends. */
const LONGEST_SLEEP_MS = 2;

interface Helper {
  readonly thread: Thread;
  /** How many modules of each library it has been sent. */
  readonly sent: Map<Library, number>;
}

/** Tasks `first` to `end` of a job. */
export interface Launch extends Pick<JobMessage, 'job' | 'first' | 'end' | 'arena' | 'scratch'> {
  readonly library: Library;
  readonly threads: number;
  /** From one thread's scratch to the next one's. */
  readonly scratchBytes: number;
  readonly signal?: AbortSignal;
  /** Called often, with the number of tasks done. */
  readonly observe?: (done: number) => void;
}

export class Pool {
  readonly heap = new Heap();
  /** Runs take turns, since each wants all the threads. */
  readonly mutex = new Mutex();
  /** Why no more workers are started, once one could not be. */
  refusal: string | undefined;
  /** By thread number; the caller is 0. */
  readonly #helpers = new Map<number, Helper>();
  readonly #libraries = new Set<Library>();
  #loss: string | undefined;

  join(library: Library): void {
    this.#libraries.add(library);
  }

  leave(library: Library): void {
    this.#libraries.delete(library);
    for (const [number, { thread, sent }] of this.#helpers) {
      if (sent.delete(library)) thread.post({ forget: library.id });
      if (this.#libraries.size > 0) continue;
      this.#helpers.delete(number);
      thread.stop();
      // Stopped inside a finished job's message, it would seem busy for ever.
      Atomics.store(this.#words(), BUSY + number, 0);
    }
  }

  /** Starts the workers that a run on so many threads would start. */
  prepare(threads: number): void {
    for (let number = 1; number < threads; number++) if (!this.#helpers.has(number)) this.#start(number);
  }

  /** Call it in a turn. */
  async run(launch: Launch): Promise<void> {
    const { library, job, first, end, arena, scratch, scratchBytes } = launch;
    const words = this.#words();
    const ticket = Atomics.load(words, TICKET);
    Atomics.store(words, DONE, first);
    this.#loss = undefined;
    try {
      this.prepare(launch.threads);
      for (let number = 1; number < launch.threads; number++) {
        const helper = this.#helpers.get(number);
        const modules = library.modules.slice(helper?.sent.get(library) ?? 0);
        const own = scratch + number * scratchBytes;
        helper?.thread.post({ library: library.id, modules, job, first, end, ticket, arena, scratch: own });
        helper?.sent.set(library, library.modules.length);
      }
      for (let done = this.#work(launch, ticket); done < end; done = this.#work(launch, ticket)) {
        if (isPauseDue()) await pause(launch.signal);
        else await this.#sleep(done);
        if (this.#loss) throw new TenselError('device', `a worker thread died: ${this.#loss}`);
      }
    } catch (error) {
      await this.#callOff(ticket + end - first);
      throw error;
    }
  }

  #words(): Int32Array {
    return new Int32Array(this.heap.memory.buffer);
  }

  /** The worker's loop, until the job ends, a pause is due or a wait grows long. Returns how many tasks are done. */
  #work({ library, job, first, end, arena, scratch, observe }: Launch, firstTicket: number): number {
    const words = this.#words();
    const kernels = library.functions;
    let spins = 0;
    let done: number;
    do {
      const ticket = Atomics.load(words, TICKET);
      done = Atomics.load(words, DONE);
      observe?.(done);
      if (done === end) break;
      const task = first + ((ticket - firstTicket) >>> 0);
      const entry = job + 2 * task;
      if (task === end || done < words[entry]) continue;
      if (Atomics.compareExchange(words, TICKET, ticket, ticket + 1) !== ticket) continue;
      for (let call = job + words[entry + 1]; call < job + words[entry + 3]; call += 2 + words[call + 1]) {
        kernels[words[call]]((call + 2) << 2, arena, scratch);
      }
      Atomics.add(words, DONE, 1);
      if (Atomics.load(words, SLEEPERS)) Atomics.notify(words, DONE);
      spins = 0;
    } while (spins++ < CALLER_SPINS && !isPauseDue());
    return done;
  }

  async #sleep(done: number): Promise<void> {
    const words = this.#words();
    Atomics.add(words, SLEEPERS, 1);
    await sleepOn(words, DONE, done, LONGEST_SLEEP_MS);
    Atomics.sub(words, SLEEPERS, 1);
  }

  /** Takes all tasks that are left, and waits until no worker can touch the job's memory any more. */
  async #callOff(lastTicket: number): Promise<void> {
    Atomics.store(this.#words(), TICKET, lastTicket);
    while ([...this.#helpers.keys()].some((number) => Atomics.load(this.#words(), BUSY + number))) {
      Atomics.notify(this.#words(), DONE);
      await pause();
    }
  }

  #start(number: number): void {
    if (this.refusal) return;
    try {
      const thread = startThread(WORKER_SOURCE, (reason) => {
        if (this.#helpers.get(number)?.thread !== thread) return;
        this.#helpers.delete(number);
        thread.stop();
        if (Atomics.exchange(this.#words(), BUSY + number, 0)) this.#loss = reason;
        else this.refusal = reason;
      });
      thread.post({ memory: this.heap.memory, thread: number });
      this.#helpers.set(number, { thread, sent: new Map() });
    } catch (error) {
      this.refusal = messageOf(error);
    }
  }
}
