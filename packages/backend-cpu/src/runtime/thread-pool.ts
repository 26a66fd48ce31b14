// The threads that all models share. The caller's thread works too, and gives way to its event loop between tasks.
// Runs that want the threads at the same time get them in slices of a few milliseconds.
import { isPauseDue, Mutex, pause } from '@tensel/ir/internal';
import { TenselError } from '@tensel/ops/internal';
import { sleepOn } from '#host';
import type { Heap } from './heap.ts';
import type { Library } from './library.ts';
import { DONE, ENDED, PLACE_BITS, RAN, type RunTask, SLEEPERS, type Slice, TICKET } from './protocol.ts';
import type { Stopwatch } from './stopwatch.ts';
import { bindTicketLoop, compileTicketLoop } from './ticket-loop.ts';
import { Workers } from './workers.ts';

/** Under 0.1 ms. A longer wait suggests that a worker has lost its core, and could use the caller's. */
const CALLER_SPINS = 50_000;
/** Keeps the event loop going while no task ends. */
const LONGEST_SLEEP_MS = 2;
/** A slice that is cut short uses up all its tickets, which must not come round while an old message is on its way. */
const MOST_SLICE_TASKS = 2 ** 14;

/** Tasks `first` to `end` of a job. */
export interface Launch extends Omit<Slice, 'ticket'> {
  readonly library: Library;
  readonly threads: number;
  /** That of the caller's thread. */
  readonly scratch: number;
  /** From one thread's scratch to the next one's. */
  readonly scratchBytes: number;
  readonly signal?: AbortSignal;
  /** It runs while the tasks do. The workers then rest whenever the caller's thread is away. */
  readonly stopwatch?: Stopwatch;
}

export class ThreadPool {
  readonly heap: Heap;
  readonly #ticketLoop: WebAssembly.Module;
  readonly #workers: Workers;
  /** The caller's ticket loop for each model that has joined. */
  readonly #loops = new Map<Library, RunTask>();
  /** Held for a slice. */
  readonly #mutex = new Mutex();
  /** How many have begun and not ended. */
  #launches = 0;

  constructor(heap: Heap) {
    this.heap = heap;
    this.#ticketLoop = compileTicketLoop(heap);
    this.#workers = new Workers(heap, this.#ticketLoop);
  }

  /** Why no more workers are started, once one could not be. */
  get refusal(): string | undefined {
    return this.#workers.refusal;
  }

  join(library: Library): void {
    this.#loops.set(library, bindTicketLoop(this.#ticketLoop, this.heap, library.functions));
  }

  /** The workers stop when the last model leaves. */
  leave(library: Library): void {
    this.#loops.delete(library);
    this.#workers.forget(library);
    if (this.#loops.size === 0) this.#workers.stop();
  }

  /** Starts the workers that a run on so many threads would start. */
  prepare(threads: number): void {
    this.#workers.start(threads);
  }

  /** However it settles, no thread touches the launch's memory afterwards. */
  async run(launch: Launch): Promise<void> {
    const { end, signal } = launch;
    this.#launches++;
    try {
      let next = launch.first;
      while (next < end) {
        next = await this.#mutex.runExclusive(() => this.#runSlice(launch, next), signal);
        if (next < end) await pause(signal);
      }
    } finally {
      this.#launches--;
    }
  }

  /** Gives how many of the job's tasks are done. The rest are left for a later slice. */
  async #runSlice(launch: Launch, first: number): Promise<number> {
    const { job, arena, claims, signal, stopwatch } = launch;
    const words = this.heap.words();
    const end = Math.min(launch.end, first + MOST_SLICE_TASKS);
    const slice: Slice = { job, arena, claims, first, end, ticket: Atomics.load(words, TICKET) };
    Atomics.store(words, DONE, first);
    this.#workers.loss = undefined;
    try {
      this.#invite(launch, slice);
      stopwatch?.start();
      for (let status = this.#work(launch, slice); status !== ENDED; status = this.#work(launch, slice)) {
        if (!isPauseDue()) await this.#sleep(status);
        else if (stopwatch || this.#launches > 1) return await this.#cutShort(slice, stopwatch);
        else await pause(signal);
        this.#checkWorkers();
      }
      return end;
    } catch (error) {
      await this.#callOff(slice);
      throw error;
    } finally {
      stopwatch?.stop();
    }
  }

  #invite({ library, threads, scratch, scratchBytes }: Launch, slice: Slice): void {
    const useful = Math.min(threads, slice.end - slice.first);
    this.#workers.start(useful);
    for (let number = 1; number < useful; number++) {
      this.#workers.send(
        number,
        library,
        slice,
        Math.floor((number * 2 ** PLACE_BITS) / useful),
        scratch + number * scratchBytes,
      );
    }
  }

  /** Runs tasks until the slice ends, a pause is due or a wait grows long. Gives the last status of `RunTask`. */
  #work({ library, scratch }: Launch, { job, first, end, ticket, arena, claims }: Slice): number {
    const runTask = this.#loops.get(library) as RunTask;
    let status: number;
    do status = runTask(job, first, end, ticket, arena, claims, 0, scratch, end, CALLER_SPINS);
    while (status === RAN && !isPauseDue());
    return status;
  }

  async #sleep(done: number): Promise<void> {
    Atomics.add(this.heap.words(), SLEEPERS, 1);
    await sleepOn(this.heap.words(), DONE, done, LONGEST_SLEEP_MS);
    Atomics.sub(this.heap.words(), SLEEPERS, 1);
  }

  #checkWorkers(): void {
    const { loss } = this.#workers;
    if (loss) throw new TenselError('device', `a worker thread died: ${loss}`);
  }

  /** Takes all tickets that are left. Gives how many of the job's tasks have been taken. */
  #close({ first, end, ticket }: Slice): number {
    const taken = (Atomics.exchange(this.heap.words(), TICKET, ticket + end - first) - ticket) | 0;
    return first + taken;
  }

  /** Lets only the tasks that have begun end. Gives how many of the job's those are. */
  async #cutShort(slice: Slice, stopwatch?: Stopwatch): Promise<number> {
    const next = this.#close(slice);
    const tasksDone = (): number => Atomics.load(this.heap.words(), DONE);
    for (let done = tasksDone(); done < next; done = tasksDone()) {
      await this.#sleep(done);
      if (tasksDone() > done) continue;
      // Only the event loop can tell of a worker's death.
      stopwatch?.stop();
      await pause();
      stopwatch?.start();
      this.#checkWorkers();
    }
    return next;
  }

  /** After a failure some task may never end, so this waits for the workers instead. */
  async #callOff(slice: Slice): Promise<void> {
    this.#close(slice);
    while (this.#workers.isAnyBusy) {
      Atomics.notify(this.heap.words(), DONE);
      await pause();
    }
  }
}
