// Collects a plan's kernel calls into tasks and phases, and gives each storage its place.
import { byteLengthOf, createStorage, RangeAllocator, type Storage, type View } from '@tensel/ir/internal';
import { bytesOf, type ScalarType, TenselError, type WideArray } from '@tensel/ops/internal';
import { IN_ARENA, IN_SCRATCH, type Kernel } from '../kernels/kernel.ts';
import type { Block, Constants } from '../runtime/constants.ts';
import { blockSize, type Heap } from '../runtime/heap.ts';
import type { Library } from '../runtime/library.ts';
import { Words } from './words.ts';

// Costs are rough counts of processor cycles.
/** Short enough for the event loop, and long enough that planning stays cheap. */
const LONGEST_TASK = 800_000;
/** In a model's first plan all kernels start unoptimised, and the engine swaps them only between calls. */
const LONGEST_FIRST_TASK = 250_000;
/** Less than this is not worth moving to another core. */
const SHORTEST_TASK = 20_000;
/** Several, so that threads end a phase together. */
const TASKS_PER_THREAD = 4;
/** About an hour of one core. The list of calls for much more would not fit in memory. */
const MAX_CYCLES = 2 ** 43;
/** Past this many in a step, tasks grow longer instead. */
const MAX_PIECES = 2 ** 14;

/** The arena starts with the two words in which a gather reports a bad index. */
export const FAULT_OFFSET = 0;

export interface Resources {
  readonly heap: Heap;
  readonly library: Library;
  readonly constants: Constants;
  readonly threads: number;
}

const bytesIn = ({ type, length }: Storage): number => length * bytesOf(type);

export class Schedule {
  readonly offsets = new Map<Storage, number>();
  readonly held: Block[] = [];
  arenaBytes = blockSize(0);
  scratchBytes = 0;
  cycles = 0;
  readonly #resources: Resources;
  readonly #arena = new RangeAllocator(this.arenaBytes);
  readonly #tasks = new Words();
  readonly #calls = new Words();
  readonly #temporaries: Storage[] = [];
  #phaseStart = 0;
  /** Where the last call has its number of arguments. */
  #countPlace = 0;

  constructor(resources: Resources) {
    this.#resources = resources;
  }

  get taskCount(): number {
    return this.#tasks.length / 2;
  }

  place(storage: Storage): number {
    let offset = this.offsets.get(storage);
    if (offset === undefined) {
      offset = this.#arena.allocate(blockSize(bytesIn(storage)));
      this.offsets.set(storage, offset);
      this.arenaBytes = Math.max(this.arenaBytes, this.#arena.top);
    }
    return offset;
  }

  /** Later steps may use the storage's place. */
  vacate(storage: Storage): void {
    this.#arena.free(this.place(storage), blockSize(bytesIn(storage)));
  }

  /** A storage that lasts until the end of the step. */
  temporary(type: ScalarType, length: number): Storage {
    const storage = createStorage(type, length);
    this.#temporaries.push(storage);
    return storage;
  }

  addressOf(view: View): number {
    const { storage, offset } = view;
    const { type, constant } = storage;
    const start = constant
      ? this.#constant(view, '', byteLengthOf(storage), (address) =>
          this.#resources.heap.write(type, address, constant.read() as WideArray),
        )
      : this.place(storage) + IN_ARENA;
    return start + offset * bytesOf(type);
  }

  /** The address of floats that are made from a constant, once for all of a model's plans. */
  derived(view: View, form: string, length: number, fill: (target: Float32Array) => void): number {
    return this.#constant(view, form, 4 * length, (address) =>
      fill(this.#resources.heap.array('f32', address, length) as Float32Array),
    );
  }

  /** The address of memory that belongs to the thread that runs a task. */
  scratch(bytes: number): number {
    this.scratchBytes = Math.max(this.scratchBytes, blockSize(bytes));
    return IN_SCRATCH;
  }

  /** Into how many tasks to cut work of this cost. */
  piecesFor(cycles: number): number {
    const { threads, library } = this.#resources;
    const longest = library.modules.length === 0 ? LONGEST_FIRST_TASK : LONGEST_TASK;
    this.#spend(cycles);
    const shared = threads === 1 ? 1 : Math.min(threads * TASKS_PER_THREAD, Math.floor(cycles / SHORTEST_TASK));
    const pieces = Math.max(1, shared, Math.min(MAX_PIECES, Math.ceil(cycles / longest)));
    return pieces > threads ? Math.ceil(pieces / threads) * threads : pieces;
  }

  /** The tasks from here on wait for all before. */
  barrier(): void {
    this.#phaseStart = this.taskCount;
  }

  /** The calls from here on run in order on one thread. */
  task(): void {
    this.#tasks.push(this.#phaseStart);
    this.#tasks.push(this.#calls.length);
  }

  /** The arguments are in the order in which the kernel takes them. `pass` adds further ones. */
  call(kernel: Kernel, args: readonly number[]): void {
    this.#calls.push(this.#resources.library.indexOf(kernel));
    this.#countPlace = this.#calls.length;
    this.#calls.push(0);
    this.pass(args);
  }

  pass(args: readonly number[]): void {
    const calls = this.#calls;
    calls.data[this.#countPlace] += args.length;
    for (let place = 0; place < args.length; place++) calls.push(args[place]);
  }

  /** Schedules two turns. The words of each later one are as far from those before as the second's from the first's. */
  repeat(count: number, advances: ReadonlyMap<Storage, number>, scheduleTurn: () => void): void {
    const move = (direction: number): void =>
      advances.forEach((elements, storage) => {
        this.offsets.set(storage, this.place(storage) + direction * elements * bytesOf(storage.type));
      });
    const lists = [this.#tasks, this.#calls];
    scheduleTurn();
    const { cycles } = this;
    const starts = lists.map((list) => list.length);
    move(1);
    scheduleTurn();
    move(-1);
    this.#spend((count - 2) * (this.cycles - cycles));
    for (const [index, list] of lists.entries()) list.extrapolate(list.length - starts[index], count - 2);
  }

  endStep(): void {
    for (let storage = this.#temporaries.pop(); storage; storage = this.#temporaries.pop()) {
      this.vacate(storage);
      this.offsets.delete(storage);
    }
    this.barrier();
  }

  /** The job, as `runtime/protocol.ts` lays it out. */
  toWords(): Int32Array {
    const tableLength = this.#tasks.length + 2;
    const words = new Int32Array(tableLength + this.#calls.length);
    words.set(this.#tasks.view());
    words[tableLength - 1] = this.#calls.length;
    for (let place = 1; place < tableLength; place += 2) words[place] += tableLength;
    words.set(this.#calls.view(), tableLength);
    return words;
  }

  #spend(cycles: number): void {
    this.cycles += cycles;
    if (this.cycles > MAX_CYCLES) throw new TenselError('limit', 'these inputs need more than an hour of computing');
  }

  #constant(view: View, form: string, bytes: number, fill: (address: number) => void): number {
    const constant = this.#resources.constants.acquire(this.held.length, view, form, bytes, fill);
    this.held.push(constant);
    return constant.address;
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
