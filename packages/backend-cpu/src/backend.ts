import {
  type AnyStep,
  type Backend,
  type BackendBuffer,
  byteLengthOf,
  checkMemory,
  denseView,
  type Format,
  flopsOf,
  memoryLimitOf,
  type Note,
  type Plan,
  type Program,
  readsOf,
  type Storage,
  type TargetName,
} from '@tensel/ir/internal';
import { invalidInput, messageOf, TenselError, type TensorData } from '@tensel/ops/internal';
import { availableCores } from '#host';
import { schedulePlan } from './compile.ts';
import type { CpuOptions } from './options.ts';
import { CpuProgram } from './program.ts';
import { Constants } from './runtime/constants.ts';
import { HeapBuffer } from './runtime/heap-buffer.ts';
import { Library } from './runtime/library.ts';
import { MAX_THREADS } from './runtime/protocol.ts';
import { sharedThreadPool } from './runtime/shared.ts';
import type { ThreadPool } from './runtime/thread-pool.ts';
import { Uploads } from './runtime/uploads.ts';
import { type Resources, Schedule } from './steps/schedule.ts';
import type { Target } from './vector/target.ts';
import { createWasmTarget } from './wasm/target.ts';

const DEFAULT_THREAD_CAP = 8;
/** A thread has to be woken for a run, so it should find at least this many cycles of work. */
const CYCLES_PER_THREAD = 500_000;
/** A run this brief is worth no second thread, and holds up neither the event loop nor another model. */
const BRIEF_RUN_CYCLES = 250_000;
const FLOPS_PER_CYCLE = 16;
/** A first run this short gains more by leaving a core to the engine, which is then optimising the kernels. */
const SHORT_RUN_CYCLES = 60_000_000;

function withWebAssembly<Result>(open: () => Result): Result {
  try {
    return open();
  } catch (cause) {
    throw new TenselError('device', `WebAssembly with SIMD is not available here: ${messageOf(cause)}`, { cause });
  }
}

/** Steps in plain JavaScript read their constants from the heap too, or each run would restore those taken over. */
function placeConstants(schedule: Schedule, steps: readonly AnyStep[]): Map<Storage, number> {
  const addresses = new Map<Storage, number>();
  for (const { storage } of steps.flatMap(readsOf)) {
    if (storage.constant) addresses.set(storage, schedule.addressOf(denseView(storage, [storage.length])).offset);
  }
  return addresses;
}

class CpuBackend implements Backend {
  readonly name = 'cpu';
  readonly target: TargetName;
  readonly repeats = true;
  readonly notes: Note[] = [];
  readonly #pool: ThreadPool;
  readonly #resources: Resources;
  readonly #memoryLimit: number;
  readonly #uploads: Uploads;

  constructor(target: Target, pool: ThreadPool, threads: number, memoryLimit: number) {
    const { heap } = pool;
    this.#pool = pool;
    this.target = target.name;
    if (threads > 1 && !heap.shared) {
      const message = 'the page is not cross-origin isolated, or its browser shares no memory, so it has one thread';
      this.notes.push({ code: 'no-threads', message });
    }
    const library = new Library(heap, target);
    this.#resources = { heap, library, constants: new Constants(heap), threads: heap.shared ? threads : 1 };
    this.#memoryLimit = memoryLimit;
    this.#uploads = new Uploads(heap, memoryLimit);
    this.#pool.join(library);
  }

  upload(data: TensorData, format: Format): BackendBuffer | undefined {
    return this.#uploads.add(data, format);
  }

  async compile(plan: Plan<AnyStep>, note: (note: Note) => void, signal?: AbortSignal): Promise<Program> {
    const { heap, library, constants } = this.#resources;
    const firstRunThreads = library.functions.length === 0 ? this.#startWorkers(plan) : MAX_THREADS;
    const schedule = new Schedule(this.#resources, plan);
    const releaseConstants = constants.releaserOf(schedule.held);
    try {
      const timeline = await schedulePlan(schedule, plan, note, signal);
      const constantAddresses = placeConstants(
        schedule,
        timeline.plainSteps.map((index) => plan.steps[index]),
      );
      const { buffers, offsets, arenaBytes, scratchBytes } = schedule;
      const threads = this.#threadsFor(schedule.cycles);
      const bufferBytes = buffers.reduce((sum, storage) => sum + byteLengthOf(storage), 0);
      checkMemory(bufferBytes + arenaBytes + threads * scratchBytes, this.#memoryLimit);
      await library.compile();
      await constants.write(schedule.held, signal);
      signal?.throwIfAborted();
      return new CpuProgram({
        ...timeline,
        pool: this.#pool,
        library,
        plan,
        storages: buffers,
        offsets,
        constantAddresses,
        arenaBytes,
        scratchBytes,
        threads,
        firstRunThreads,
        isBrief: schedule.cycles <= BRIEF_RUN_CYCLES && timeline.plainSteps.length === 0,
        job: HeapBuffer.from(heap, 'i32', schedule.toWords()),
        releaseConstants,
        note,
      });
    } catch (error) {
      releaseConstants();
      throw error;
    }
  }

  /** A worker takes about as long to start as a first plan takes to be scheduled. Returns a bound for its first run. */
  #startWorkers({ steps }: Plan<AnyStep>): number {
    const cycles = steps.reduce((sum, step) => sum + flopsOf(step), 0) / FLOPS_PER_CYCLE;
    const leavesCore = this.#resources.library.isCold && cycles < SHORT_RUN_CYCLES;
    const threads = leavesCore ? Math.max(1, availableCores() - 1) : MAX_THREADS;
    this.#pool.prepare(Math.min(threads, this.#threadsFor(cycles)));
    return threads;
  }

  #threadsFor(cycles: number): number {
    return Math.max(1, Math.min(this.#resources.threads, Math.floor(cycles / CYCLES_PER_THREAD)));
  }

  async dispose(): Promise<void> {
    this.#resources.constants.dispose();
    this.#pool.leave(this.#resources.library);
    this.#resources.library.dispose();
  }
}

export function createBackendOn(
  target: Target,
  options: CpuOptions,
  pool = withWebAssembly(sharedThreadPool),
): Backend {
  const { threads = Math.min(availableCores(), DEFAULT_THREAD_CAP) } = options;
  if (!Number.isInteger(threads) || threads < 1) invalidInput(`threads is a whole number from 1 up, not ${threads}`);
  return new CpuBackend(target, pool, Math.min(threads, MAX_THREADS), memoryLimitOf(options));
}

/** It fails with the code `device` where WebAssembly cannot be compiled. */
export const openWasmTarget = (): Target => withWebAssembly(createWasmTarget);
