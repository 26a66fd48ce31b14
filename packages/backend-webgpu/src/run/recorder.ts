import type { Storage } from '@tensel/ir/internal';
import { record } from '../buffers.ts';
import { type Launch, rebind, recordPass } from '../pipelines.ts';
import type { CompiledPlan } from './compile.ts';
import { inSubmits, type Weighed } from './submits.ts';

/** Buffers that take the place of a program's own for one run. */
export type Bound = Map<Storage, GPUBuffer>;

/** Records a program's steps. A decoder brings the same caches for token after token, so bind groups stay until a buffer changes. */
export class Recorder {
  steps: CompiledPlan['steps'];
  readonly #compiled: CompiledPlan;
  #bound: Bound = new Map();
  #ahead: GPUCommandBuffer[] | undefined;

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
    const onBound = (launch: Weighed<Launch<Storage>>): Weighed<Launch<Storage>> =>
      launch.resources.some(hasChanged) ? { ...launch, ...rebind(lease.device, launch, resourceOf) } : launch;
    this.steps = this.steps.map((launches) => launches.map(onBound));
    this.#bound = bound;
    this.#ahead = undefined;
    return false;
  }

  /** The commands of one run. Each needs a submit of its own. */
  take(): GPUCommandBuffer[] {
    const commands = this.#ahead ?? this.#record();
    this.#ahead = undefined;
    return commands;
  }

  /** Records the next run while the GPU is busy with this one. */
  recordAhead(): void {
    this.#ahead = this.#record();
  }

  /** Goes back to the program's own buffers. What a failed run has bound or recorded may be invalid. */
  reset(): void {
    this.steps = this.#compiled.steps;
    this.#bound = new Map();
    this.#ahead = undefined;
  }

  #record(): GPUCommandBuffer[] {
    const { device } = this.#compiled.lease;
    return inSubmits(this.steps.flat()).map((launches) => record(device, (encoder) => recordPass(encoder, launches)));
  }
}
