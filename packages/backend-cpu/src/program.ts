import {
  type AnyStep,
  blame,
  type Contents,
  type GatherStep,
  indexOutOfRange,
  isBuffer,
  isPauseDue,
  type Note,
  type Plan,
  type Program,
  type ProgramOptions,
  pause,
  piecesOf,
  readContents,
  runStep,
  type ScatterStep,
  type Step,
  type Storage,
} from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import type { Timeline } from './compile.ts';
import { FAULT_OFFSET, WORD_BYTES, writeArenaHeader } from './kernels/address.ts';
import { HeapBuffer } from './runtime/heap-buffer.ts';
import type { Library } from './runtime/library.ts';
import { runAlone } from './runtime/protocol.ts';
import { Stopwatch } from './runtime/stopwatch.ts';
import type { ThreadPool } from './runtime/thread-pool.ts';
import { indexedSize } from './steps/elements.ts';

export interface ProgramParts extends Timeline {
  readonly pool: ThreadPool;
  readonly library: Library;
  readonly plan: Plan<AnyStep>;
  /** The plan's inputs, and then those of its outputs that are not updated in place. */
  readonly storages: readonly Storage[];
  /** Of the storages in the arena. */
  readonly offsets: ReadonlyMap<Storage, number>;
  /** Of the constants that plain steps read. */
  readonly constantAddresses: ReadonlyMap<Storage, number>;
  readonly arenaBytes: number;
  readonly scratchBytes: number;
  readonly threads: number;
  /** A further bound on the threads, for the first run. */
  readonly firstRunThreads: number;
  /** Whether the caller's thread may run all of the job in one go. */
  readonly isBrief: boolean;
  readonly job: HeapBuffer;
  readonly releaseConstants: () => void;
  readonly note: (note: Note) => void;
}

/** What one run works with. */
interface Run {
  readonly arena: number;
  /** As in a `Slice`. */
  readonly claims: number;
  /** For each of the program's `storages`. */
  readonly buffers: readonly HeapBuffer[];
  readonly threads: number;
  readonly signal?: AbortSignal;
}

/** A plan's job. It holds offsets: the memory behind them is borrowed for each run. */
export class CpuProgram implements Program {
  readonly #parts: ProgramParts;
  /** For each output, its place among the `storages`. */
  readonly #outputPlaces: readonly number[];
  readonly #taskCount: number;
  #hasRun = false;

  constructor(parts: ProgramParts) {
    this.#parts = parts;
    this.#taskCount = parts.stepEnds.at(-1) ?? 0;
    this.#outputPlaces = parts.plan.outputs.map((storage) => parts.storages.indexOf(storage));
  }

  async run(inputs: readonly Contents[], { signal, keep, timings }: ProgramOptions): Promise<Contents[]> {
    const { pool, plan, storages, arenaBytes, scratchBytes, firstRunThreads, note } = this.#parts;
    const { heap } = pool;
    signal?.throwIfAborted();
    const threads = Math.min(this.#parts.threads, this.#hasRun ? Infinity : firstRunThreads);
    this.#hasRun = true;
    const buffers: HeapBuffer[] = [];
    const claimsOffset = arenaBytes + this.#parts.threads * scratchBytes;
    const claimCount = threads > 1 ? this.#taskCount : 0;
    const arena = new HeapBuffer(heap, 'u8', claimsOffset + WORD_BYTES * claimCount);
    try {
      for (let index = 0; index < inputs.length; index++) {
        const input = inputs[index];
        if (input instanceof HeapBuffer && input.heap === heap) {
          input.retain();
          buffers.push(input);
        } else {
          const data = isBuffer(input) ? await readContents(input, signal) : input;
          buffers.push(HeapBuffer.from(heap, plan.inputs[index].format, data));
        }
      }
      for (let index = inputs.length; index < storages.length; index++) {
        buffers.push(new HeapBuffer(heap, storages[index].format, storages[index].length));
      }
      writeArenaHeader(heap.words(), arena.address, buffers);
      const claims = claimCount > 0 ? arena.address + claimsOffset : 0;
      heap.words().fill(0, claims / WORD_BYTES, claims / WORD_BYTES + claimCount);

      const run: Run = { arena: arena.address, claims, buffers, threads, signal };
      if (timings) await this.#runTimed(run, timings);
      else if (this.#parts.isBrief) this.#runAtOnce(run);
      else await this.#runAll(run);

      const outputs = this.#outputPlaces.map((place, index) =>
        keep?.[index] ? buffers[place] : buffers[place].toArray(),
      );
      for (const output of outputs) if (isBuffer(output)) output.retain();
      return outputs;
    } finally {
      for (const buffer of buffers) buffer.release();
      arena.release();
      if (threads > 1 && pool.refusal) note({ code: 'no-threads', message: `workers do not start: ${pool.refusal}` });
    }
  }

  dispose(): void {
    this.#parts.job.release();
    this.#parts.releaseConstants();
  }

  #runAtOnce({ arena }: Run): void {
    const { pool, library, job, arenaBytes } = this.#parts;
    runAlone(pool.heap.words(), library.functions, job.address, 0, this.#taskCount, arena, arena + arenaBytes);
    this.#checkFault(arena);
  }

  async #runAll(run: Run): Promise<void> {
    const { plan, plainSteps } = this.#parts;
    if (isPauseDue()) await pause(run.signal);
    let next = 0;
    for (const index of plainSteps) {
      await this.#runTasks(run, next, index);
      await this.#runPlain(run, index);
      next = index + 1;
    }
    await this.#runTasks(run, next, plan.steps.length);
  }

  /** One step at a time, since workers would run on into steps whose start nobody sees. */
  async #runTimed(run: Run, timings: number[]): Promise<void> {
    const { plan, plainSteps } = this.#parts;
    for (let index = 0; index < plan.steps.length; index++) {
      if (isPauseDue()) await pause(run.signal);
      const stopwatch = new Stopwatch();
      if (plainSteps.includes(index)) await this.#runPlain(run, index, stopwatch);
      else await this.#runTasks(run, index, index + 1, stopwatch);
      timings.push(stopwatch.milliseconds);
    }
  }

  async #runTasks(run: Run, firstStep: number, endStep: number, stopwatch?: Stopwatch): Promise<void> {
    const { pool, library, job, arenaBytes, scratchBytes, stepEnds } = this.#parts;
    const { arena, claims, threads, signal } = run;
    const tasks = { job: job.address, first: stepEnds[firstStep - 1] ?? 0, end: stepEnds[endStep - 1] ?? 0 };
    await pool.run({
      ...tasks,
      library,
      arena,
      claims,
      scratch: arena + arenaBytes,
      scratchBytes,
      threads,
      signal,
      stopwatch,
    });
    this.#checkFault(arena);
  }

  #checkFault(arena: number): void {
    const { pool, plan } = this.#parts;
    const words = pool.heap.words();
    const fault = (arena + FAULT_OFFSET) / WORD_BYTES;
    const faultyStep = words[fault];
    if (!faultyStep) return;
    const step = plan.steps[faultyStep - 1];
    try {
      indexOutOfRange(words[fault + 1], indexedSize(step as GatherStep | ScatterStep));
    } catch (error) {
      throw blame(step.origins[0], error);
    }
  }

  /** Runs a step that has no kernel on the reference code, which works in the heap. */
  async #runPlain(run: Run, index: number, stopwatch?: Stopwatch): Promise<void> {
    const { pool, plan } = this.#parts;
    const step = plan.steps[index];
    const arrayOf = (storage: Storage): TensorData =>
      pool.heap.array(storage.format, this.#addressOf(storage, run), storage.length);
    for (const piece of piecesOf(step as Step)) {
      if (isPauseDue()) await pause(run.signal);
      stopwatch?.start();
      try {
        runStep(piece, arrayOf);
      } catch (error) {
        throw blame(step.origins[0], error);
      }
      stopwatch?.stop();
    }
  }

  #addressOf(storage: Storage, { arena, buffers }: Run): number {
    const { storages, offsets, constantAddresses } = this.#parts;
    const offset = offsets.get(storage);
    if (offset !== undefined) return arena + offset;
    return constantAddresses.get(storage) ?? buffers[storages.indexOf(storage)].address;
  }
}
