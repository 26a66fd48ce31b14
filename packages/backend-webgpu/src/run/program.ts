// A plan with its pipelines and bind groups built. A run is one upload, one submit and one readback.
import {
  type Contents,
  type Plan,
  type ProgramOptions,
  readContents,
  readsOf,
  type Storage,
} from '@tensel/ir/internal';
import { TenselError, type WideArray, wideArrayTypes } from '@tensel/ops/internal';
import { createStorageBuffer, record, writeArray } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import type { StepDispatch } from '../kernels/kernel.ts';
import { bindAll, type Launch, pipelineFor, recordPass } from '../pipelines.ts';
import { BufferTensor } from '../tensors.ts';
import { fits32Bits, WORD_DTYPES } from '../wgsl/expression.ts';
import type { LoweredPlan } from './lower.ts';
import { assignBuffers, type Lease, pooledSize, wordsOf } from './memory.ts';
import { timeSteps } from './profile.ts';

/** The outputs, or the index of a step that met an index out of range or an int64 past 32 bits. */
export type Outcome = Contents[] | number;

function arrayOf({ type }: Storage, bytes: ArrayBuffer): WideArray {
  if (type === 'i64') return BigInt64Array.from(new Int32Array(bytes), BigInt);
  return new wideArrayTypes[type](bytes, 0, bytes.byteLength / 4);
}

export interface GpuProgram {
  /** One run at a time among the programs that share a pool. */
  run(given: readonly Contents[], kept: readonly boolean[], options: ProgramOptions): Promise<Outcome>;
  dispose(): void;
}

/** Every step of the plan must have dispatches. */
export async function compileProgram(lease: Lease, { plan, steps, halves, status }: LoweredPlan): Promise<GpuProgram> {
  const { device } = lease;
  const groups = steps as StepDispatch[][];
  const dispatches = groups.flat();
  const watched = dispatches.some(({ resources }) => resources.includes(status)) ? [status] : [];
  const needs = { dispatches, halves, first: [...plan.inputs, ...watched], last: [...plan.outputs, ...watched] };
  try {
    // The pipelines compile on other threads while this one packs the weights.
    const [pipelines, buffers] = await Promise.all([
      guarded(device, () => Promise.all(dispatches.map(({ code }) => pipelineFor(device, code)))),
      guarded(device, () => assignBuffers(lease, needs)),
    ]);
    const bufferOf = (storage: Storage): GPUBuffer => buffers.get(storage) as GPUBuffer;
    const { launches, parameters } = await guarded(device, () =>
      bindAll(device, dispatches, pipelines, (storage) => ({ buffer: bufferOf(storage) })),
    );
    lease.keep(parameters);
    const stepLaunches = groups.map(({ length }) => launches.splice(0, length));
    return createProgram(lease, plan, stepLaunches, bufferOf, watched);
  } catch (error) {
    lease.end();
    throw error;
  }
}

/** `watched` holds the status word, if any step can fail. */
function createProgram(
  lease: Lease,
  plan: Plan,
  steps: readonly Launch[][],
  bufferOf: (storage: Storage) => GPUBuffer,
  watched: readonly Storage[],
): GpuProgram {
  const { device } = lease;
  let borrowed: GPUBuffer | undefined;
  /** The steps of the next run, recorded while the GPU was busy with the last. */
  let recorded: GPUCommandBuffer | undefined;

  function upload(inputs: readonly Contents[]): GPUCommandBuffer {
    return record(device, (encoder) => {
      for (const status of watched) encoder.clearBuffer(bufferOf(status), 0, 4);
      inputs.forEach((input, index) => {
        const target = bufferOf(plan.inputs[index]);
        if (input instanceof BufferTensor) encoder.copyBufferToBuffer(input.buffer, 0, target, 0, input.bytes);
        else writeArray(device, target, wordsOf(input as WideArray));
      });
    });
  }

  function recordSteps(): GPUCommandBuffer {
    return record(device, (encoder) => recordPass(encoder, steps.flat()));
  }

  /** The buffer that results are read back through. It is borrowed when a run first needs it. */
  function readbackOf(bytes: number): GPUBuffer {
    const { maxBufferSize } = device.limits;
    if (borrowed && borrowed.size >= bytes) return borrowed;
    if (bytes > maxBufferSize) {
      throw new TenselError('limit', `outputs of ${bytes} bytes are past the GPU's limit of ${maxBufferSize}`);
    }
    const size = pooledSize(bytes, maxBufferSize);
    const create = (): GPUBuffer => device.createBuffer({ size, usage: BUFFER.mapRead | BUFFER.copyTarget });
    borrowed = lease.borrow(device, `readback ${size}`, create);
    return borrowed;
  }

  /** Submits `commands` together with the copies of the outputs, and waits for those that leave the GPU. */
  async function collect(commands: GPUCommandBuffer[], kept: readonly boolean[]): Promise<Outcome> {
    const staying = new Map<Storage, BufferTensor>();
    plan.outputs.forEach((storage, index) => {
      const dtype = WORD_DTYPES[storage.type as keyof typeof WORD_DTYPES];
      if (!kept[index] || !dtype) return;
      staying.set(
        storage,
        new BufferTensor(device, createStorageBuffer(device, 4 * storage.length), dtype, storage.length),
      );
    });
    const starts = new Map<Storage, number>();
    let bytes = 0;
    for (const storage of [...watched, ...plan.outputs.filter((output) => !staying.has(output))]) {
      starts.set(storage, bytes);
      bytes += 4 * storage.length;
    }
    const readback = readbackOf(bytes);
    const copies = record(device, (encoder) => {
      const copy = (storage: Storage, target: GPUBuffer, start: number): void =>
        encoder.copyBufferToBuffer(bufferOf(storage), 0, target, start, 4 * storage.length);
      for (const [storage, start] of starts) copy(storage, readback, start);
      for (const [storage, { buffer }] of staying) copy(storage, buffer, 0);
    });
    device.queue.submit([...commands, copies]);
    if (bytes === 0) return [...staying.values()];

    await readback.mapAsync(BUFFER.mapRead, 0, bytes);
    try {
      const mapped = readback.getMappedRange(0, bytes);
      const [failedStep = 0] = new Int32Array(mapped, 0, watched.length);
      if (failedStep > 0) {
        for (const tensor of staying.values()) tensor.release();
        return failedStep - 1;
      }
      return plan.outputs.map((storage) => {
        const start = starts.get(storage) ?? 0;
        return staying.get(storage) ?? arrayOf(storage, mapped.slice(start, start + 4 * storage.length));
      });
    } finally {
      readback.unmap();
    }
  }

  async function run(
    given: readonly Contents[],
    kept: readonly boolean[],
    { timings }: ProgramOptions,
  ): Promise<Outcome> {
    const inputs = await Promise.all(
      given.map((input) => (input instanceof BufferTensor && input.holdsWords ? input : readContents(input))),
    );
    const unfit = plan.inputs[inputs.findIndex((input) => input instanceof BigInt64Array && !input.every(fits32Bits))];
    if (unfit) return plan.steps.findIndex((step) => readsOf(step).some(({ storage }) => storage === unfit));

    const runProfiled = async (into: number[]): Promise<Outcome> => {
      await guarded(device, () => device.queue.submit([upload(inputs)]));
      into.push(...(await guarded(device, () => timeSteps(device, steps))));
      return guarded(device, () => collect([], kept));
    };
    const runAtOnce = (): Promise<Outcome> => {
      const commands = recorded;
      recorded = undefined;
      const outcome = collect([upload(inputs), commands ?? recordSteps()], kept);
      recorded = recordSteps();
      return outcome;
    };
    // Where an input failed, that is the cause of any other failure.
    return (timings ? runProfiled(timings) : guarded(device, runAtOnce)).finally(() =>
      Promise.all(inputs.map((input) => input instanceof BufferTensor && input.ready)),
    );
  }

  return { run, dispose: () => lease.end() };
}
