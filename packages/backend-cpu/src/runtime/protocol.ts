// How threads share a job. Tasks are taken in order, each by whoever first moves the ticket past it, and only once the
// tasks that it waits for are done. So a worker that is late, or never comes, holds nobody up.
//
// A job is a table with two words for each task (how many tasks it waits for, and where its calls start), then the
// calls (a kernel's index, the number of its arguments, the arguments).

// Words of the heap, each on a cache line of its own.
/** Only ever grows, so that the message of a finished job finds nothing to take. */
export const TICKET = 16;
export const DONE = 32;
export const SLEEPERS = 48;
/** One word for each thread: 1 while it is inside a job. */
export const BUSY = 64;

export const MAX_THREADS = 64;

export interface JobMessage {
  readonly library: number;
  /** The library's modules that this worker has not seen yet. */
  readonly modules: readonly WebAssembly.Module[];
  /** The index of the word at which the job starts. */
  readonly job: number;
  readonly first: number;
  readonly end: number;
  /** The ticket of the first task. */
  readonly ticket: number;
  readonly arena: number;
  readonly scratch: number;
}

export type WorkerMessage = { memory: WebAssembly.Memory; thread: number } | { forget: number } | JobMessage;

/** Under half a millisecond: a wait between steps is mostly shorter than falling asleep and waking. */
const SPINS = 20000;

/** Text rather than a function, which bundlers would rewrite. Its host calls `receive` with each message. */
export const WORKER_SOURCE = `
const libraries = new Map();
const math = Object.create(Math, { rem: { value: (a, b) => a % b } });
let memory, thread;
function receive(message) {
  if (message.memory) return void ({ memory, thread } = message);
  if (message.forget) return void libraries.delete(message.forget);
  const kernels = libraries.get(message.library) ?? [];
  libraries.set(message.library, kernels);
  for (const module of message.modules) {
    kernels.push(...Object.values(new WebAssembly.Instance(module, { heap: { memory }, math }).exports));
  }
  const words = new Int32Array(memory.buffer);
  Atomics.store(words, ${BUSY} + thread, 1);
  work(words, kernels, message);
  Atomics.store(words, ${BUSY} + thread, 0);
}
function work(words, kernels, { job, first, end, ticket: firstTicket, arena, scratch }) {
  for (let spins = 0; ; spins++) {
    const ticket = Atomics.load(words, ${TICKET});
    const task = first + ((ticket - firstTicket) >>> 0);
    if (task >= end) return;
    const entry = job + 2 * task;
    const done = Atomics.load(words, ${DONE});
    if (done < words[entry]) {
      if (spins < ${SPINS}) continue;
      Atomics.add(words, ${SLEEPERS}, 1);
      Atomics.wait(words, ${DONE}, done, 100);
      Atomics.sub(words, ${SLEEPERS}, 1);
    } else if (Atomics.compareExchange(words, ${TICKET}, ticket, ticket + 1) === ticket) {
      for (let call = job + words[entry + 1]; call < job + words[entry + 3]; call += 2 + words[call + 1]) {
        kernels[words[call]]((call + 2) << 2, arena, scratch);
      }
      Atomics.add(words, ${DONE}, 1);
      if (Atomics.load(words, ${SLEEPERS})) Atomics.notify(words, ${DONE});
      spins = 0;
    }
  }
}`;

export interface Thread {
  post(message: WorkerMessage): void;
  stop(): void;
}
