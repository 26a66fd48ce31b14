// How threads share a job. Whoever moves the ticket on gets one task, but only once the tasks of earlier phases are done.
// So a worker that is late, or never comes, holds nobody up.
//
// In a long phase the ticket says which task. In a short one each thread claims the first that is free from its own
// place in the phase. It then mostly works on the same rows as in the step before, and finds them in its own cache.
//
// A job is a table with two words for each task (the first task of its phase, and the word of the job at which its
// calls start), then the calls (a kernel's index, the number of words of its arguments, the arguments). The table ends
// with the entry that a further phase would have.
import { WORD_BYTES } from '../kernels/address.ts';
import type { KernelFunction, MachineCode } from '../vector/target.ts';

// Words of the heap, each on a cache line of its own.
/** Only ever grows, so that the message of a finished slice finds nothing to take. */
export const TICKET = 16;
export const DONE = 32;
export const SLEEPERS = 48;
/** One word for each thread: 1 while it is inside a slice. */
export const BUSY = 64;

export const MAX_THREADS = 64;
/** A longer phase has more data than the caches hold, and a search for a free task would be long. */
export const LONGEST_SHORT_PHASE = 64;
/** A thread's place in a phase is a fraction of so many bits. */
export const PLACE_BITS = 16;

/** Tasks `first` to `end` of a job, which have the threads to themselves. */
export interface Slice {
  /** The address of the job. */
  readonly job: number;
  readonly first: number;
  readonly end: number;
  /** The ticket of the first task. */
  readonly ticket: number;
  readonly arena: number;
  /** The address of a word for each task of the job, which is 0 until it is claimed. With 0, tasks go in order. */
  readonly claims: number;
}

export const RAN = -1;
export const ENDED = -2;

/**
 * Takes the next task of a slice and runs it, and gives `RAN`. It gives `ENDED` once none is left to take and `awaited`
 * tasks are done. If it has looked `spins` times in vain, it gives the number of tasks done, to sleep on.
 */
export type RunTask = (
  job: number,
  first: number,
  end: number,
  ticket: number,
  arena: number,
  claims: number,
  place: number,
  scratch: number,
  awaited: number,
  spins: number,
) => number;

/** Runs tasks `first` to `end` of a job in order. It takes no tickets, so it need not wait for a slice of another job to end. */
export function runAlone(
  heap: Int32Array,
  kernels: readonly KernelFunction[],
  job: number,
  first: number,
  end: number,
  arena: number,
  scratch: number,
): void {
  const table = job / WORD_BYTES;
  const endCall = table + heap[table + 2 * end + 1];
  for (let call = table + heap[table + 2 * first + 1]; call < endCall; call += 2 + heap[call + 1]) {
    kernels[heap[call]](WORD_BYTES * (call + 2), arena, scratch);
  }
}

export interface StartMessage {
  readonly memory: WebAssembly.Memory;
  readonly ticketLoop: WebAssembly.Module;
  readonly thread: number;
}

export interface WorkerModule {
  readonly code: WebAssembly.Module | MachineCode;
  /** Of its functions, among the library's. */
  readonly indices: readonly number[];
}

export interface SliceMessage extends Slice {
  readonly library: number;
  /** The library's modules that this worker has not seen yet. */
  readonly modules: readonly WorkerModule[];
  readonly place: number;
  readonly scratch: number;
}

export type WorkerMessage = StartMessage | SliceMessage | { readonly forget: number };

/** Under half a millisecond: a wait between steps is mostly shorter than falling asleep and waking. */
const WORKER_SPINS = 250_000;

/**
 * Text rather than a function, which bundlers would rewrite. Its host calls `receive` with each message, and defines
 * `bindMachineCode` if it can have any.
 */
export const WORKER_SOURCE = `
const libraries = new Map();
const math = Object.create(Math, { rem: { value: (a, b) => a % b } });
let memory, ticketLoop, thread;
function instantiate(module, imports) {
  return new WebAssembly.Instance(module, { heap: { memory }, ...imports }).exports;
}
function openLibrary() {
  const functions = [];
  const call = (index, record, arena, scratch) => functions[index](record, arena, scratch);
  return { functions, runTask: instantiate(ticketLoop, { kernels: { call } }).runTask };
}
function receive(message) {
  if (message.memory) return void ({ memory, ticketLoop, thread } = message);
  if (message.forget) return void libraries.delete(message.forget);
  const library = libraries.get(message.library) ?? openLibrary();
  libraries.set(message.library, library);
  for (const { code, indices } of message.modules) {
    const functions = code.entries ? bindMachineCode(code) : Object.values(instantiate(code, { math }));
    indices.forEach((index, place) => (library.functions[index] = functions[place]));
  }
  work(library.runTask, message);
}
function work(runTask, { job, first, end, ticket, arena, claims, place, scratch }) {
  const words = new Int32Array(memory.buffer);
  Atomics.store(words, ${BUSY} + thread, 1);
  for (;;) {
    const status = runTask(job, first, end, ticket, arena, claims, place, scratch, 0, ${WORKER_SPINS});
    if (status === ${ENDED}) break;
    if (status === ${RAN}) continue;
    Atomics.add(words, ${SLEEPERS}, 1);
    Atomics.wait(words, ${DONE}, status, 100);
    Atomics.sub(words, ${SLEEPERS}, 1);
  }
  Atomics.store(words, ${BUSY} + thread, 0);
}`;

export interface Thread {
  post(message: WorkerMessage): void;
  stop(): void;
}
