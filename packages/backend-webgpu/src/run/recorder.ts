import type { Storage } from '@tensel/ir/internal';
import { record } from '../buffers.ts';
import { type Launch, rebind, recordPass } from '../pipelines.ts';
import type { CompiledPlan } from './compile.ts';

/** The host takes microseconds to submit each dispatch, so the GPU is given a few to start on, and then twice as many each time. */
const FIRST_PART = 24;

/** Buffers that take the place of a program's own for one run. */
export type Bound = Map<Storage, GPUBuffer>;

interface Part {
  readonly part: GPUCommandBuffer;
  readonly isLast: boolean;
}

/** Records a program's steps. A decoder brings the same caches for token after token, so bind groups stay until a buffer changes. */
export class Recorder {
  steps: CompiledPlan['steps'];
  readonly #compiled: CompiledPlan;
  #bound: Bound = new Map();
  #ahead: Part[] | undefined;

  constructor(compiled: CompiledPlan) {
    this.#compiled = compiled;
    this.steps = compiled.steps;
  }

  /** Returns whether the steps were on these buffers already. */
  bind(bound: Bound): boolean {
    const before = this.#bound;
    const hasChanged = (storage: Storage): boolean => bound.get(storage) !== before.get(storage);
    if (bound.size === before.size && ![...bound.keys()].some(hasChanged)) return true;
    const { lease, buffers } = this.#compiled;
    const resourceOf = (storage: Storage): GPUBufferBinding => ({
      buffer: bound.get(storage) ?? (buffers.get(storage) as GPUBuffer),
    });
    const onBound = (launch: Launch<Storage>): Launch<Storage> =>
      launch.resources.some(hasChanged) ? rebind(lease.device, launch, resourceOf) : launch;
    this.steps = this.steps.map((launches) => launches.map(onBound));
    this.#bound = bound;
    this.#ahead = undefined;
    return false;
  }

  /** The commands of one run, in parts that are best submitted one by one. */
  take(): Iterable<Part> {
    const commands = this.#ahead ?? this.#record();
    this.#ahead = undefined;
    return commands;
  }

  /** Records the next run while the GPU is busy with this one. */
  recordAhead(): void {
    this.#ahead = [...this.#record()];
  }

  /** Goes back to the program's own buffers. What a failed run has bound or recorded may be invalid. */
  reset(): void {
    this.steps = this.#compiled.steps;
    this.#bound = new Map();
    this.#ahead = undefined;
  }

  *#record(): Generator<Part> {
    const launches = this.steps.flat();
    for (let length = FIRST_PART; launches.length > 0; length *= 2) {
      const some = launches.splice(0, launches.length < 2 * length ? launches.length : length);
      const part = record(this.#compiled.lease.device, (encoder) => recordPass(encoder, some));
      yield { part, isLast: launches.length === 0 };
    }
  }
}
