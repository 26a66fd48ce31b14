// Runs a compiled plan. A run is one upload, one submit unless it is very long, and one readback.
import { type Contents, type Plan, type ProgramOptions, readsOf, type Storage } from '@tensel/ir/internal';
import { TenselError, type TensorData } from '@tensel/ops/internal';
import { record, roundUp, writeArray } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { arrayOfStored, DeviceBuffer } from '../device-buffer.ts';
import { storedBytesOf } from '../storages.ts';
import { fits32Bits } from '../wgsl/expression.ts';
import type { CompiledPlan } from './compile.ts';
import { storedArrayOf } from './constants.ts';
import { sharedSize } from './memory.ts';
import { timeSteps } from './profile.ts';
import { type Bound, Recorder } from './recorder.ts';
import type { Recycler } from './recycler.ts';

/** The outputs, or the index of a step that met an index out of range or an int64 past 32 bits. */
export type Outcome = Contents[] | number;

/** WebGPU copies whole words. */
const copiedBytesOf = (storage: Storage): number => roundUp(storedBytesOf(storage), 4);

/** The inputs that earlier runs have left on the GPU. They are bound as they are, and updated in place. */
function resultsAmong(plan: Plan, inputs: readonly Contents[]): Map<Storage, DeviceBuffer> {
  const results = new Map<Storage, DeviceBuffer>();
  inputs.forEach((input, index) => {
    if (input instanceof DeviceBuffer && input.isResult) results.set(plan.inputs[index], input);
  });
  return results;
}

export class GpuProgram {
  readonly plan: Plan;
  readonly #device: GPUDevice;
  readonly #compiled: CompiledPlan;
  readonly #recycler: Recycler;
  readonly #recorder: Recorder;
  #readback: GPUBuffer | undefined;
  /** The copies of all outputs from the program's own buffers, recorded while the GPU was busy with the last run. */
  #copiesAhead: GPUCommandBuffer | undefined;

  constructor(compiled: CompiledPlan, recycler: Recycler) {
    this.plan = compiled.plan;
    this.#device = compiled.lease.device;
    this.#compiled = compiled;
    this.#recycler = recycler;
    this.#recorder = new Recorder(compiled);
  }

  /** Takes arrays, and buffers that suit this device's shaders. One run at a time among the programs of a model. */
  async run(inputs: readonly Contents[], { keep, timings, signal }: ProgramOptions): Promise<Outcome> {
    const device = this.#device;
    const { plan, updated, watched, parameters, words } = this.#compiled;
    const unfit = plan.inputs[inputs.findIndex((input) => input instanceof BigInt64Array && !input.every(fits32Bits))];
    if (unfit)
      return plan.steps.findIndex((step) => [...readsOf(step), step.output].some(({ storage }) => storage === unfit));

    const results = resultsAmong(plan, inputs);
    const bound: Bound = new Map(Array.from(results, ([storage, { buffer }]) => [storage, buffer]));
    const kept = new Set(plan.outputs.filter((_, index) => keep?.[index]));
    const taken = plan.outputs.filter((storage) => (kept.has(storage) || updated.has(storage)) && !bound.has(storage));
    const toRead = [...watched, ...plan.outputs.filter((storage) => !kept.has(storage))];
    const begin = (): GPUCommandBuffer => {
      for (const storage of taken) bound.set(storage, this.#recycler.take(storedBytesOf(storage)));
      parameters.hold(words);
      return this.#upload(inputs, bound);
    };
    const runProfiled = async (into: number[]): Promise<Map<Storage, TensorData>> => {
      await guarded(device, () => device.queue.submit([begin()]));
      await guarded(device, () => this.#recorder.bind(bound));
      into.push(...(await timeSteps(device, this.#recorder.steps, signal)));
      return guarded(device, () => this.#finish([], toRead, bound));
    };
    const runAtOnce = (): Promise<Map<Storage, TensorData>> => {
      const upload = begin();
      const isRepeated = this.#recorder.bind(bound);
      const [first, ...rest] = this.#recorder.take();
      const submits = [[upload, first], ...rest.map((commands) => [commands])];
      for (const commands of submits.slice(0, -1)) device.queue.submit(commands);
      const reading = this.#finish(submits[submits.length - 1], toRead, bound);
      if (isRepeated) this.#recorder.recordAhead();
      return reading;
    };
    // They may be what the GPU had no memory for, so they are not recycled.
    const destroyTaken = (): void => {
      for (const storage of taken) bound.get(storage)?.destroy();
    };
    const read = await (timings ? runProfiled(timings) : guarded(device, runAtOnce))
      // Where an input failed, that is the cause of any other failure.
      .finally(() => Promise.all(inputs.map((input) => input instanceof DeviceBuffer && input.ready)))
      .catch((error) => {
        destroyTaken();
        this.#copiesAhead = undefined;
        this.#recorder.reset();
        parameters.forget();
        throw error;
      });
    const [failedStep = 0] = (read.get(watched[0]) as Int32Array | undefined) ?? [];
    if (failedStep > 0) {
      destroyTaken();
      return failedStep - 1;
    }
    for (const storage of taken) if (!kept.has(storage)) this.#recycler.recycle(bound.get(storage) as GPUBuffer);
    return plan.outputs.map((storage) => {
      const inPlace = kept.has(storage) ? results.get(storage) : undefined;
      inPlace?.retain();
      return inPlace ?? read.get(storage) ?? this.#resultIn(bound.get(storage) as GPUBuffer, storage);
    });
  }

  dispose(): void {
    this.#recorder.reset();
    this.#compiled.lease.end();
  }

  #bufferOf(storage: Storage, bound: Bound): GPUBuffer {
    return bound.get(storage) ?? (this.#compiled.buffers.get(storage) as GPUBuffer);
  }

  #resultIn(buffer: GPUBuffer, { format, length }: Storage): DeviceBuffer {
    return new DeviceBuffer(this.#device, buffer, format, length, { isResult: true, recycle: this.#recycler.recycle });
  }

  /** Inputs that are no results are copied, which lets the recorded steps serve. */
  #upload(inputs: readonly Contents[], bound: Bound): GPUCommandBuffer {
    const { plan, watched } = this.#compiled;
    return record(this.#device, (encoder) => {
      for (const status of watched) encoder.clearBuffer(this.#bufferOf(status, bound), 0, 4);
      plan.inputs.forEach((storage, index) => {
        const input = inputs[index];
        const own = this.#bufferOf(storage, bound);
        if (!(input instanceof DeviceBuffer))
          writeArray(this.#device, own, storedArrayOf(input as TensorData, storage.format));
        else if (!input.isResult) encoder.copyBufferToBuffer(input.buffer, 0, own, 0, copiedBytesOf(storage));
      });
    });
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

  /** Submits `commands`, and reads some storages. With none, it waits for nothing. */
  async #finish(
    commands: GPUCommandBuffer[],
    storages: readonly Storage[],
    bound: Bound,
  ): Promise<Map<Storage, TensorData>> {
    const device = this.#device;
    const starts = new Map<Storage, number>();
    let bytes = 0;
    for (const storage of storages) {
      starts.set(storage, bytes);
      bytes += copiedBytesOf(storage);
    }
    const arrays = new Map<Storage, TensorData>();
    if (bytes === 0) {
      device.queue.submit(commands);
      return arrays;
    }
    const readback = this.#readbackOf(bytes);
    const recordCopies = (): GPUCommandBuffer =>
      record(device, (encoder) => {
        for (const [storage, start] of starts) {
          encoder.copyBufferToBuffer(this.#bufferOf(storage, bound), 0, readback, start, copiedBytesOf(storage));
        }
      });
    const isOnOwnBuffers = bound.size === 0;
    device.queue.submit([...commands, (isOnOwnBuffers && this.#copiesAhead) || recordCopies()]);
    this.#copiesAhead = isOnOwnBuffers ? recordCopies() : undefined;
    // New memory is slow when it is first written, so that happens while the GPU works.
    const targets = storages.map((storage) => new Uint8Array(storedBytesOf(storage)).fill(0));
    await readback.mapAsync(BUFFER.mapRead, 0, bytes);
    try {
      const mapped = readback.getMappedRange(0, bytes);
      storages.forEach((storage, index) => {
        const target = targets[index];
        target.set(new Uint8Array(mapped, starts.get(storage), target.length));
        arrays.set(storage, arrayOfStored(storage.format, target.buffer));
      });
      return arrays;
    } finally {
      readback.unmap();
    }
  }
}
