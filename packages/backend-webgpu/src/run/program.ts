// Runs a compiled plan. A run is one upload, one submit and one readback.
import { type Contents, type Plan, type ProgramOptions, readsOf, type Storage } from '@tensel/ir/internal';
import { TenselError, type TensorData } from '@tensel/ops/internal';
import { record, roundUp, writeArray } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { arrayOfStored, DeviceBuffer } from '../device-buffer.ts';
import { type Launch, rebind, recordPass } from '../pipelines.ts';
import { storedBytesOf } from '../storages.ts';
import { fits32Bits } from '../wgsl/expression.ts';
import type { CompiledPlan } from './compile.ts';
import { storedArrayOf } from './constants.ts';
import { sharedSize } from './memory.ts';
import { timeSteps } from './profile.ts';
import type { Recycler } from './recycler.ts';

/** The outputs, or the index of a step that met an index out of range or an int64 past 32 bits. */
export type Outcome = Contents[] | number;

/** Buffers that take the place of a program's own for one run. */
type Bound = Map<Storage, GPUBuffer>;

/** WebGPU copies whole words. */
const copiedBytesOf = (storage: Storage): number => roundUp(storedBytesOf(storage), 4);

export class GpuProgram {
  readonly plan: Plan;
  readonly #device: GPUDevice;
  readonly #compiled: CompiledPlan;
  readonly #recycler: Recycler;
  #readback: GPUBuffer | undefined;
  /** The steps of the next run on the program's own buffers, recorded while the GPU was busy with the last. */
  #recorded: GPUCommandBuffer | undefined;

  constructor(compiled: CompiledPlan, recycler: Recycler) {
    this.plan = compiled.plan;
    this.#device = compiled.lease.device;
    this.#compiled = compiled;
    this.#recycler = recycler;
  }

  /** Takes arrays, and buffers that suit this device's shaders. One run at a time among the programs of a model. */
  async run(inputs: readonly Contents[], { keep, timings, signal }: ProgramOptions): Promise<Outcome> {
    const device = this.#device;
    const { plan } = this.#compiled;
    const unfit = plan.inputs[inputs.findIndex((input) => input instanceof BigInt64Array && !input.every(fits32Bits))];
    if (unfit) return plan.steps.findIndex((step) => readsOf(step).some(({ storage }) => storage === unfit));

    const kept = plan.outputs.filter((_, index) => keep?.[index]);
    const bound: Bound = new Map();
    const begin = (): GPUCommandBuffer => {
      for (const storage of kept) bound.set(storage, this.#recycler.take(storedBytesOf(storage)));
      return this.#upload(inputs, bound);
    };
    const runProfiled = async (into: number[]): Promise<Map<Storage, TensorData>> => {
      await guarded(device, () => device.queue.submit([begin()]));
      const steps = await guarded(device, () => this.#stepsOn(bound));
      into.push(...(await timeSteps(device, steps, signal)));
      return guarded(device, () => this.#finish([], bound));
    };
    const running = timings ? runProfiled(timings) : guarded(device, () => this.#runAtOnce(begin(), bound));
    // They may be what the GPU had no memory for, so they are not recycled.
    const destroyKept = (): void => {
      for (const storage of kept) bound.get(storage)?.destroy();
    };
    const read = await running
      // Where an input failed, that is the cause of any other failure.
      .finally(() => Promise.all(inputs.map((input) => input instanceof DeviceBuffer && input.ready)))
      .catch((error) => {
        destroyKept();
        throw error;
      });
    const [failedStep = 0] = (read.get(this.#compiled.watched[0]) as Int32Array | undefined) ?? [];
    if (failedStep > 0) {
      destroyKept();
      return failedStep - 1;
    }
    return plan.outputs.map((storage) => read.get(storage) ?? this.#resultIn(bound.get(storage) as GPUBuffer, storage));
  }

  dispose(): void {
    this.#recorded = undefined;
    this.#compiled.lease.end();
  }

  #bufferOf(storage: Storage): GPUBuffer {
    return this.#compiled.buffers.get(storage) as GPUBuffer;
  }

  #resultIn(buffer: GPUBuffer, { format, length }: Storage): DeviceBuffer {
    return new DeviceBuffer(this.#device, buffer, format, length, { isResult: true, recycle: this.#recycler.recycle });
  }

  /** Earlier runs' results are bound as they are. Other inputs are copied, which lets the recorded steps serve. */
  #upload(inputs: readonly Contents[], bound: Bound): GPUCommandBuffer {
    const { plan, watched } = this.#compiled;
    return record(this.#device, (encoder) => {
      for (const status of watched) encoder.clearBuffer(this.#bufferOf(status), 0, 4);
      plan.inputs.forEach((storage, index) => {
        const input = inputs[index];
        const own = this.#bufferOf(storage);
        if (!(input instanceof DeviceBuffer))
          writeArray(this.#device, own, storedArrayOf(input as TensorData, storage.format));
        else if (input.isResult) bound.set(storage, input.buffer);
        else encoder.copyBufferToBuffer(input.buffer, 0, own, 0, copiedBytesOf(storage));
      });
    });
  }

  #stepsOn(bound: Bound): CompiledPlan['steps'] {
    const { steps } = this.#compiled;
    if (bound.size === 0) return steps;
    const resourceOf = (storage: Storage): GPUBufferBinding => ({
      buffer: bound.get(storage) ?? this.#bufferOf(storage),
    });
    const onBound = (launch: Launch<Storage>): Launch<Storage> =>
      launch.resources.some((storage) => bound.has(storage)) ? rebind(this.#device, launch, resourceOf) : launch;
    return steps.map((launches) => launches.map(onBound));
  }

  #runAtOnce(upload: GPUCommandBuffer, bound: Bound): Promise<Map<Storage, TensorData>> {
    const recordSteps = (): GPUCommandBuffer =>
      record(this.#device, (encoder) => recordPass(encoder, this.#stepsOn(bound).flat()));
    if (bound.size > 0) return this.#finish([upload, recordSteps()], bound);
    const reading = this.#finish([upload, this.#recorded ?? recordSteps()], bound);
    this.#recorded = recordSteps();
    return reading;
  }

  /** The buffer that results are read back through. It is borrowed when a run first needs it. */
  #readbackOf(bytes: number): GPUBuffer {
    if (this.#readback && this.#readback.size >= bytes) return this.#readback;
    const device = this.#device;
    const { maxBufferSize } = device.limits;
    if (bytes > maxBufferSize) {
      throw new TenselError('limit', `outputs of ${bytes} bytes are past the GPU's limit of ${maxBufferSize}`);
    }
    const size = sharedSize(bytes, maxBufferSize);
    const create = (): GPUBuffer => device.createBuffer({ size, usage: BUFFER.mapRead | BUFFER.copyTarget });
    this.#readback = this.#compiled.lease.borrow(device, `readback ${size}`, create);
    return this.#readback;
  }

  /** Submits `commands`, and reads the status and the outputs that are not kept. With neither, it waits for nothing. */
  async #finish(commands: GPUCommandBuffer[], bound: Bound): Promise<Map<Storage, TensorData>> {
    const device = this.#device;
    const { plan, watched } = this.#compiled;
    const starts = new Map<Storage, number>();
    let bytes = 0;
    for (const storage of [...watched, ...plan.outputs.filter((output) => !bound.has(output))]) {
      starts.set(storage, bytes);
      bytes += copiedBytesOf(storage);
    }
    const arrays = new Map<Storage, TensorData>();
    if (bytes === 0) {
      device.queue.submit(commands);
      return arrays;
    }
    const readback = this.#readbackOf(bytes);
    const copies = record(device, (encoder) => {
      for (const [storage, start] of starts) {
        encoder.copyBufferToBuffer(this.#bufferOf(storage), 0, readback, start, copiedBytesOf(storage));
      }
    });
    device.queue.submit([...commands, copies]);
    await readback.mapAsync(BUFFER.mapRead, 0, bytes);
    try {
      const mapped = readback.getMappedRange(0, bytes);
      for (const [storage, start] of starts) {
        arrays.set(storage, arrayOfStored(storage.format, mapped.slice(start, start + storedBytesOf(storage))));
      }
      return arrays;
    } finally {
      readback.unmap();
    }
  }
}
