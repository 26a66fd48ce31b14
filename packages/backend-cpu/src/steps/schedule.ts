// Collects a plan's kernel calls into tasks and phases, and gives each storage its place.
import {
  byteLengthOf,
  type Constant,
  createStorage,
  type Format,
  type Plan,
  RangeAllocator,
  type Storage,
  spanOf,
  type View,
  widthOf,
} from '@tensel/ir/internal';
import { TenselError } from '@tensel/ops/internal';
import {
  ABSOLUTE_REGION,
  type Address,
  ARENA_REGION,
  arenaHeaderBytes,
  checkInside,
  createAddress,
  FIRST_BUFFER_REGION,
  SCRATCH_REGION,
  shifted,
} from '../kernels/address.ts';
import type { Kernel } from '../kernels/kernel.ts';
import type { Arguments } from '../kernels/parameters.ts';
import { type Constants, type Form, type PackedConstant, rawForm } from '../runtime/constants.ts';
import { blockSize, type Heap } from '../runtime/heap.ts';
import type { Library } from '../runtime/library.ts';
import type { Routines } from '../vector/builder.ts';
import { type Target, UnsupportedKernel } from '../vector/target.ts';
import { JobWriter } from './job.ts';

// Costs are rough counts of processor cycles.
/** Short enough for the event loop, and long enough that planning stays cheap. */
const LONGEST_TASK = 800_000;
/** In a model's first plan all kernels start unoptimised. V8 swaps them only between calls, so short ones finish sooner. */
const LONGEST_FIRST_TASK = 250_000;
/** Less than this is not worth moving to another core. */
const SHORTEST_TASK = 20_000;
/** Several, so that threads end a phase together. */
const TASKS_PER_THREAD = 4;
/** About an hour of one core. The list of calls for much more would not fit in memory. */
const MAX_CYCLES = 2 ** 43;
/** Past this many in a step, tasks grow longer instead. */
const MAX_PIECES = 2 ** 14;

export interface Resources {
  readonly heap: Heap;
  readonly library: Library;
  readonly constants: Constants;
  readonly threads: number;
}

export class Schedule {
  /** The plan's inputs, then its other outputs. Each is a region of its own, which a run may put anywhere in the heap. */
  readonly buffers: readonly Storage[];
  /** Where in the arena each other storage lies, unless it is a constant. */
  readonly offsets = new Map<Storage, number>();
  readonly held: PackedConstant[] = [];
  /** The header included, which a run fills with `writeArenaHeader`. */
  arenaBytes: number;
  /** For each thread. */
  scratchBytes = 0;
  cycles = 0;
  /** Set before the steps that need any. */
  routines: Routines | undefined;
  readonly #regions: ReadonlyMap<Storage, number>;
  readonly #arena: RangeAllocator;
  readonly #job = new JobWriter();
  readonly #placed = new Map<Storage, Address>();
  readonly #temporaries: Storage[] = [];
  #target: Target;

  constructor(
    readonly resources: Resources,
    { inputs, outputs }: Pick<Plan, 'inputs' | 'outputs'>,
    target = resources.library.target,
  ) {
    this.#target = target;
    this.buffers = [...new Set([...inputs, ...outputs])];
    this.#regions = new Map(this.buffers.map((storage, index) => [storage, FIRST_BUFFER_REGION + index]));
    this.arenaBytes = blockSize(arenaHeaderBytes(this.buffers.length));
    this.#arena = new RangeAllocator(this.arenaBytes);
  }

  /** That of the step at hand. */
  get target(): Target {
    return this.#target;
  }

  get taskCount(): number {
    return this.#job.taskCount;
  }

  /** Gives a storage its room in the arena, unless it has some or is one of the `buffers`. */
  place(storage: Storage): void {
    if (this.offsets.has(storage) || this.#regions.has(storage)) return;
    this.offsets.set(storage, this.#arena.allocate(blockSize(byteLengthOf(storage))));
    this.arenaBytes = Math.max(this.arenaBytes, this.#arena.top);
  }

  /** Lets views describe memory that has its address already, such as a packed constant. */
  placeAt(storage: Storage, address: Address): void {
    this.#placed.set(storage, address);
  }

  /** Later steps may use the storage's room. */
  vacate(storage: Storage): void {
    const offset = this.offsets.get(storage);
    if (offset !== undefined) this.#arena.free(offset, blockSize(byteLengthOf(storage)));
  }

  /** A storage that lasts until the end of the step. */
  temporary(format: Format, length: number): Storage {
    const storage = createStorage(format, length);
    this.#temporaries.push(storage);
    return storage;
  }

  /** The address of a view's first element. It throws if any of its elements lies outside its storage. */
  addressOf(view: View): Address {
    const start = this.#startOf(view.storage);
    const width = widthOf(view.storage.format);
    if (!view.shape.includes(0)) {
      const [first, last] = spanOf(view);
      checkInside(start, first * width);
      checkInside(start, (last + 1) * width);
    }
    return shifted(start, view.offset * width);
  }

  /** The address of a constant in a form, which is written once for all of a model's plans. `key` names the form. */
  packed(constant: Constant, key: string, describe: () => Form): Address {
    return this.#hold(constant, `${this.#target.name} ${key}`, describe);
  }

  /** The address of memory that belongs to the thread that runs a task. */
  scratch(bytes: number): Address {
    this.scratchBytes = Math.max(this.scratchBytes, blockSize(bytes));
    return createAddress(SCRATCH_REGION, 0, bytes);
  }

  /** Into how many tasks to cut work of this cost. */
  piecesFor(cycles: number): number {
    const { threads, library } = this.resources;
    const longest = library.isCold ? LONGEST_FIRST_TASK : LONGEST_TASK;
    this.#spend(cycles);
    const shared = threads === 1 ? 1 : Math.min(threads * TASKS_PER_THREAD, Math.floor(cycles / SHORTEST_TASK));
    const pieces = Math.max(1, shared, Math.min(MAX_PIECES, Math.ceil(cycles / longest)));
    return pieces > threads ? Math.ceil(pieces / threads) * threads : pieces;
  }

  /** The tasks from here on wait for all before. */
  barrier(): void {
    this.#job.barrier();
  }

  /** The calls from here on run in order on one thread. */
  task(): void {
    this.#job.task();
  }

  call<Declared>(kernel: Kernel<Declared>, args: Arguments<Declared>): void {
    const { index, fields } = this.resources.library.entryOf(kernel, this.#target, this.routines);
    this.#job.call(index, fields, args);
  }

  /** Makes some calls on scratch memory and packed constants, and gives a function that makes them again cheaply. */
  record(makeCalls: () => void): () => void {
    return this.#job.record(makeCalls);
  }

  /**
   * Schedules one step. If the target lacks something that a kernel needs, all of the step is taken back and scheduled
   * for the fallback, since tiles and packing differ too.
   */
  withFallback<Result>(scheduleStep: () => Result): Result {
    const target = this.#target;
    if (!target.fallback) return scheduleStep();
    const [rewindJob, heldCount, { cycles }] = [this.#job.checkpoint(), this.held.length, this];
    try {
      return scheduleStep();
    } catch (error) {
      if (!(error instanceof UnsupportedKernel)) throw error;
      rewindJob();
      this.resources.constants.releaserOf(this.held.splice(heldCount))();
      this.#dropTemporaries();
      this.cycles = cycles;
      this.#target = target.fallback;
      return scheduleStep();
    } finally {
      this.#target = target;
    }
  }

  /** Schedules one iteration, and runs it `count` times. `advances` are in elements. */
  repeat(count: number, advances: ReadonlyMap<Storage, number>, scheduleIteration: () => void): void {
    const before = this.cycles;
    this.#job.repeat(count, advances, () => {
      scheduleIteration();
      this.#spend((count - 1) * (this.cycles - before));
    });
  }

  endStep(): void {
    this.#dropTemporaries();
    this.barrier();
  }

  /** The job, as `runtime/protocol.ts` lays it out. */
  toWords(): Int32Array {
    return this.#job.toWords();
  }

  #startOf(storage: Storage): Address {
    const { constant } = storage;
    if (constant) return { ...this.#hold(constant, 'raw', () => rawForm(constant)), storage };
    const region = this.#regions.get(storage);
    if (region !== undefined) return createAddress(region, 0, byteLengthOf(storage), storage);
    const placed = this.#placed.get(storage);
    if (placed) return placed;
    this.place(storage);
    return createAddress(ARENA_REGION, this.offsets.get(storage) as number, byteLengthOf(storage), storage);
  }

  #hold(constant: Constant, key: string, describe: () => Form): Address {
    const packed = this.resources.constants.acquire(constant, key, describe);
    this.held.push(packed);
    return createAddress(ABSOLUTE_REGION, packed.address, byteLengthOf(packed.form));
  }

  #dropTemporaries(): void {
    for (let storage = this.#temporaries.pop(); storage; storage = this.#temporaries.pop()) {
      this.vacate(storage);
      this.offsets.delete(storage);
    }
  }

  #spend(cycles: number): void {
    this.cycles += cycles;
    if (this.cycles > MAX_CYCLES) throw new TenselError('limit', 'these inputs need more than an hour of computing');
  }
}

export interface Span {
  readonly start: number;
  readonly count: number;
}

/** At most `pieces` spans of about one size. All start on a multiple of `unit`, and none is shorter unless all is. */
export function split(length: number, pieces: number, unit = 1): Span[] {
  if (pieces <= 1) return [{ start: 0, count: length }];
  const units = Math.max(1, Math.floor(length / unit));
  const count = Math.min(Math.ceil(pieces), units);
  const spans: Span[] = [];
  for (let piece = 1, start = 0; piece <= count; piece++) {
    const end = piece === count ? length : Math.ceil((piece * units) / count) * unit;
    spans.push({ start, count: end - start });
    start = end;
  }
  return spans;
}
