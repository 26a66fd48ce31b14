import {
  type Contents,
  type Format,
  isBuffer,
  Mutex,
  type ProgramOptions,
  release,
  retain,
  untilAborted,
} from '@tensel/ir/internal';
import { compilePlan } from './compile.ts';
import type { LoweredPlan } from './lower.ts';
import { GpuProgram, type Outcome } from './program.ts';
import { Recycler } from './recycler.ts';
import { Lease, SharedItems } from './shared-buffers.ts';
import { Uploads } from './uploads.ts';

function discard(outcome: Outcome): void {
  if (typeof outcome !== 'number') outcome.forEach(release);
}

/** All the memory that one model has on a device. An aborted run goes on using it, so all work on it takes a mutex. */
export class Workspace {
  readonly uploads: Uploads;
  readonly #device: GPUDevice;
  readonly #shared = new SharedItems();
  readonly #recycler: Recycler;
  readonly #mutex = new Mutex();

  constructor(device: GPUDevice) {
    this.#device = device;
    this.#recycler = new Recycler(device);
    this.uploads = new Uploads(device, this.#recycler);
  }

  async compile(lowered: LoweredPlan, signal?: AbortSignal): Promise<GpuProgram> {
    const lease = new Lease(this.#device, this.#shared);
    const compiled = await this.#mutex.runExclusive(() => compilePlan(lease, lowered, signal), signal);
    return new GpuProgram(compiled, this.#recycler);
  }

  /** Rejects as soon as the signal is aborted. What the GPU then still finishes is dropped. */
  run(program: GpuProgram, inputs: readonly Contents[], options: ProgramOptions): Promise<Outcome> {
    const { signal } = options;
    const owned = inputs.map((input, index) => this.#own(input, program.plan.inputs[index].format));
    const running = this.#mutex
      .runExclusive(() => program.run(owned, options), signal)
      .finally(() => owned.forEach(release));
    return untilAborted(running, signal).catch((error) => {
      running.then(discard, () => {});
      throw error;
    });
  }

  free(program: GpuProgram): void {
    void this.#mutex.runExclusive(async () => program.dispose());
  }

  /** Called after all its programs are freed. */
  dispose(): Promise<void> {
    return this.#mutex.runExclusive(async () => {
      this.uploads.dispose();
      this.#recycler.dispose();
    });
  }

  /** The caller lets go of its inputs when it aborts, and the run may need them for longer. */
  #own(input: Contents, format: Format): Contents {
    retain(input);
    return isBuffer(input) ? input : (this.uploads.take(input, format) ?? input);
  }
}
