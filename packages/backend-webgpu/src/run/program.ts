// A plan with its pipelines and bind groups built. A run is one upload, one submit and one readback.
import { downloaded, type Elements, isResident, type Plan, type ProgramOptions } from '@tensel/graph/internal';
import { readsOf, type Storage, TenselError, type WideArray, wideArrayTypes } from '@tensel/ops/internal';
import { createStorage, submit, writeArray } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import type { StepDispatch } from '../kernels/kernel.ts';
import { bindAll, type Launch, pipelineFor, recordPass } from '../pipelines.ts';
import { BufferTensor } from '../tensors.ts';
import { fits32Bits } from '../wgsl/expression.ts';
import type { LoweredPlan } from './lower.ts';
import { assignBuffers, type Lease, pooledSize, wordsOf } from './memory.ts';
import { timeSteps } from './profile.ts';

/** The outputs, or the index of a step that met an index out of range or an int64 past 32 bits. */
export type Outcome = Elements[] | number;

const WORD_DTYPES = { f32: 'float32', i32: 'int32', u32: 'uint32' } as const;

function arrayOf({ type }: Storage, bytes: ArrayBuffer): WideArray {
  if (type === 'i64') return BigInt64Array.from(new Int32Array(bytes), BigInt);
  return new wideArrayTypes[type](bytes, 0, bytes.byteLength / 4);
}

export class GpuProgram {
  readonly #lease: Lease;
  readonly #plan: Plan;
  readonly #steps: Launch[][];
  readonly #buffers: Map<Storage, GPUBuffer>;
  readonly #status: Storage[];
  #readback: GPUBuffer | undefined;
  /** The commands of the next plain run, recorded while the GPU was busy with the last. */
  #recorded: GPUCommandBuffer | undefined;

  private constructor(
    lease: Lease,
    plan: Plan,
    steps: Launch[][],
    buffers: Map<Storage, GPUBuffer>,
    status: Storage[],
  ) {
    this.#lease = lease;
    this.#plan = plan;
    this.#steps = steps;
    this.#buffers = buffers;
    this.#status = status;
  }

  /** Every step of the plan must have dispatches. */
  static async compile(lease: Lease, { plan, steps, halves, status }: LoweredPlan): Promise<GpuProgram> {
    const { device } = lease;
    const groups = steps as StepDispatch[][];
    const dispatches = groups.flat();
    const watched = dispatches.some(({ resources }) => resources.includes(status)) ? [status] : [];
    try {
      const [pipelines, buffers] = await guarded(device, () => {
        // The pipelines compile on other threads while this one packs the weights.
        const compiling = Promise.all(dispatches.map(({ code }) => pipelineFor(device, code)));
        const needs = { dispatches, halves, first: [...plan.inputs, ...watched], last: [...plan.outputs, ...watched] };
        return Promise.all([compiling, (async () => assignBuffers(lease, needs))()]);
      });
      const { launches } = await guarded(device, () => {
        const bound = bindAll(device, dispatches, pipelines, (storage) => ({
          buffer: buffers.get(storage) as GPUBuffer,
        }));
        lease.keep(bound.parameters);
        return bound;
      });
      return new GpuProgram(
        lease,
        plan,
        groups.map(({ length }) => launches.splice(0, length)),
        buffers,
        watched,
      );
    } catch (error) {
      lease.end();
      throw error;
    }
  }

  /** One run at a time among the programs that share a pool. */
  async run(given: readonly Elements[], kept: readonly boolean[], { timings }: ProgramOptions): Promise<Outcome> {
    const { device } = this.#lease;
    const inputs = await Promise.all(
      given.map((input) => (input instanceof BufferTensor && input.holdsWords ? input : downloaded(input))),
    );
    const unfit = inputs.findIndex((input) => input instanceof BigInt64Array && !input.every(fits32Bits));
    if (unfit >= 0) {
      return this.#plan.steps.findIndex((step) =>
        readsOf(step).some(({ storage }) => storage === this.#plan.inputs[unfit]),
      );
    }
    const residents = inputs.filter(isResident) as BufferTensor[];
    if (timings) {
      await guarded(device, () => {
        this.#upload(inputs);
        submit(device, (encoder) => this.#recordStart(encoder, inputs));
      });
      timings.push(...(await guarded(device, () => timeSteps(device, this.#steps))));
    }
    const finished = guarded(device, () => this.#finish(timings ? undefined : inputs, kept));
    // An input's own failure is the cause, so it goes first.
    await Promise.allSettled([finished]);
    await Promise.all(residents.map(({ ready }) => ready));
    return finished;
  }

  dispose(): void {
    this.#lease.end();
  }

  #bufferOf(storage: Storage): GPUBuffer {
    return this.#buffers.get(storage) as GPUBuffer;
  }

  #upload(inputs: readonly Elements[]): void {
    inputs.forEach((input, index) => {
      if (!isResident(input)) writeArray(this.#lease.device, this.#bufferOf(this.#plan.inputs[index]), wordsOf(input));
    });
  }

  #recordStart(encoder: GPUCommandEncoder, inputs: readonly Elements[]): void {
    for (const status of this.#status) encoder.clearBuffer(this.#bufferOf(status), 0, 4);
    inputs.forEach((input, index) => {
      if (!(input instanceof BufferTensor)) return;
      encoder.copyBufferToBuffer(input.buffer, 0, this.#bufferOf(this.#plan.inputs[index]), 0, input.bytes);
    });
  }

  /** The buffer that results are read back through. It is borrowed when a run first needs it. */
  #readbackBuffer(bytes: number): GPUBuffer {
    const { device } = this.#lease;
    const { maxBufferSize } = device.limits;
    if (this.#readback && this.#readback.size >= bytes) return this.#readback;
    if (bytes > maxBufferSize) {
      throw new TenselError('limit', `outputs of ${bytes} bytes are past the GPU's limit of ${maxBufferSize}`);
    }
    const size = pooledSize(bytes, maxBufferSize);
    const create = (): GPUBuffer => device.createBuffer({ size, usage: BUFFER.mapRead | BUFFER.copyTarget });
    this.#readback = this.#lease.borrow(device, `readback ${size}`, create);
    return this.#readback;
  }

  /** Runs the steps on `inputs`, unless a profile has run them already, and collects the outputs. */
  async #finish(inputs: readonly Elements[] | undefined, kept: readonly boolean[]): Promise<Outcome> {
    const { device } = this.#lease;
    const staying = new Map<Storage, BufferTensor>();
    this.#plan.outputs.forEach((storage, index) => {
      const dtype = WORD_DTYPES[storage.type as keyof typeof WORD_DTYPES];
      if (!kept[index] || !dtype) return;
      staying.set(storage, new BufferTensor(device, createStorage(device, 4 * storage.length), dtype, storage.length));
    });
    const starts = new Map<Storage, number>();
    let bytes = 0;
    for (const storage of [...this.#status, ...this.#plan.outputs.filter((output) => !staying.has(output))]) {
      starts.set(storage, bytes);
      bytes += 4 * storage.length;
    }
    const readback = this.#readbackBuffer(bytes);

    const record = (): GPUCommandBuffer => {
      const encoder = device.createCommandEncoder();
      if (inputs) {
        this.#recordStart(encoder, inputs);
        recordPass(encoder, this.#steps.flat());
      }
      const copy = (storage: Storage, target: GPUBuffer, start: number): void =>
        encoder.copyBufferToBuffer(this.#bufferOf(storage), 0, target, start, 4 * storage.length);
      for (const [storage, start] of starts) copy(storage, readback, start);
      for (const [storage, { buffer }] of staying) copy(storage, buffer, 0);
      return encoder.finish();
    };
    const isPlain = inputs && staying.size === 0 && !inputs.some(isResident);
    this.#upload(inputs ?? []);
    device.queue.submit([(isPlain && this.#recorded) || record()]);
    if (bytes === 0) return [...staying.values()];
    const mapping = readback.mapAsync(BUFFER.mapRead, 0, bytes);
    if (isPlain) this.#recorded = record();
    await mapping;

    try {
      const mapped = readback.getMappedRange(0, bytes);
      const [failedStep = 0] = new Int32Array(mapped, 0, this.#status.length);
      if (failedStep > 0) {
        for (const tensor of staying.values()) tensor.release();
        return failedStep - 1;
      }
      return this.#plan.outputs.map((storage) => {
        const start = starts.get(storage) ?? 0;
        return staying.get(storage) ?? arrayOf(storage, mapped.slice(start, start + 4 * storage.length));
      });
    } finally {
      readback.unmap();
    }
  }
}
