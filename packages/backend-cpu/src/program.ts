import {
  type AnyStep,
  blame,
  byteLengthOf,
  type Contents,
  indexOutOfRange,
  isPauseDue,
  type Note,
  type Plan,
  type Program,
  type ProgramOptions,
  pause,
  readContents,
  runStep,
  type Step,
  type Storage,
} from '@tensel/ir/internal';
import type { WideArray } from '@tensel/ops/internal';
import type { Timeline } from './compile.ts';
import { arenaHeader, FAULT_OFFSET } from './kernels/address.ts';
import type { Library } from './runtime/library.ts';
import type { Pool } from './runtime/pool.ts';

export interface ProgramParts extends Timeline {
  readonly pool: Pool;
  readonly library: Library;
  readonly plan: Plan<AnyStep>;
  readonly buffers: readonly Storage[];
  readonly offsets: ReadonlyMap<Storage, number>;
  readonly arenaBytes: number;
  readonly scratchBytes: number;
  readonly threads: number;
  /** A further bound on the threads, for the first run. */
  readonly firstRunThreads: number;
  /** The address of the job. */
  readonly job: number;
  /** Frees the job, and releases its constants. */
  readonly free: () => void;
  readonly note: (note: Note) => void;
}

/** Times steps by the moments at which the count of finished tasks passes their ends. */
function stopwatch(stepEnds: readonly number[], timings: number[]): (done: number, stepLimit: number) => void {
  let last = performance.now();
  return (done, stepLimit) => {
    const first = timings.length;
    let end = first;
    while (end < stepLimit && stepEnds[end] <= done) end++;
    if (end === first) return;
    // Steps that workers finished while this thread was away share the time by their tasks, which are of like cost.
    const now = performance.now();
    const tasksIn = (from: number, to: number): number => stepEnds[to - 1] - (stepEnds[from - 1] ?? 0);
    for (let step = first; step < end; step++) {
      timings.push((now - last) * (end - first === 1 ? 1 : tasksIn(step, step + 1) / (tasksIn(first, end) || 1)));
    }
    last = now;
  };
}

/** A plan's job. It holds offsets: the memory behind them is borrowed for each run. */
export class CpuProgram implements Program {
  readonly #parts: ProgramParts;
  #hasRun = false;

  constructor(parts: ProgramParts) {
    this.#parts = parts;
  }

  async run(given: readonly Contents[], options: ProgramOptions): Promise<WideArray[]> {
    const inputs = (await Promise.all(given.map(readContents))) as WideArray[];
    const { pool, buffers, arenaBytes, scratchBytes, threads, note } = this.#parts;
    const bytes = arenaBytes + threads * scratchBytes;
    return pool.mutex.runExclusive(async () => {
      options.signal?.throwIfAborted();
      const arena = pool.heap.allocate(bytes);
      const blocks = new Map<Storage, number>();
      try {
        for (const storage of buffers) blocks.set(storage, pool.heap.allocate(byteLengthOf(storage)));
        return await this.#runIn(arena, blocks, inputs, options);
      } finally {
        for (const [storage, address] of blocks) pool.heap.free(address, byteLengthOf(storage));
        pool.heap.free(arena, bytes);
        if (threads > 1 && pool.refusal) note({ code: 'no-threads', message: `workers do not start: ${pool.refusal}` });
      }
    });
  }

  dispose(): void {
    this.#parts.free();
  }

  async #runIn(
    arena: number,
    blocks: ReadonlyMap<Storage, number>,
    inputs: readonly WideArray[],
    { signal, timings }: ProgramOptions,
  ): Promise<WideArray[]> {
    const { pool, library, plan, offsets, arenaBytes, scratchBytes, stepEnds, plainSteps } = this.#parts;
    const threads = Math.min(this.#parts.threads, this.#hasRun ? Infinity : this.#parts.firstRunThreads);
    this.#hasRun = true;
    const { heap } = pool;
    const addressOf = (storage: Storage): number => blocks.get(storage) ?? arena + (offsets.get(storage) as number);
    const arrayOf = (storage: Storage): WideArray =>
      (storage.constant?.read() as WideArray) ??
      (heap.array(storage.type, addressOf(storage), storage.length) as WideArray);
    const fault = (): Int32Array => heap.array('i32', arena + FAULT_OFFSET, 2) as Int32Array;
    heap.write('i32', arena, arenaHeader(arena, [...blocks.values()]));
    for (const [index, storage] of plan.inputs.entries()) heap.write(storage.type, addressOf(storage), inputs[index]);

    if (isPauseDue()) await pause(signal);
    const time = timings && stopwatch(stepEnds, timings);
    const launch = {
      library,
      job: this.#parts.job / 4,
      arena,
      scratch: arena + arenaBytes,
      scratchBytes,
      threads,
      signal,
    };
    let first = 0;
    for (const stop of [...plainSteps, plan.steps.length]) {
      const end = stepEnds[stop - 1] ?? 0;
      if (end > first) await pool.run({ ...launch, first, end, observe: time && ((done) => time(done, stop)) });
      first = end;
      const [faultyStep, badIndex] = fault();
      const step = plan.steps[faultyStep ? faultyStep - 1 : stop];
      try {
        if (faultyStep) indexOutOfRange(badIndex, step.inputs[0].shape[1]);
        if (step) runStep(step as Step, arrayOf);
      } catch (error) {
        throw blame(step.origins[0], error);
      }
      time?.(end, stop + 1);
    }
    return plan.outputs.map((storage) => arrayOf(storage).slice());
  }
}
