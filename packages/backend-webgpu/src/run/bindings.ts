// Binds a plan's dispatches. Making a bind group takes as long as writing a shader, so plans share those that are equal.
import type { Storage } from '@tensel/ir/internal';
import type { StepDispatch } from '../kernels/kernel.ts';
import { bindGroupOf, createUniformBuffer, type Launch, layOutParameters } from '../pipelines.ts';
import type { Lease } from './shared-buffers.ts';

/** A uniform buffer that the plans with this many parameters share. */
class ParameterBuffer {
  readonly buffer: GPUBuffer;
  readonly #device: GPUDevice;
  #held: Int32Array | undefined;

  constructor(device: GPUDevice, bytes: number) {
    this.#device = device;
    this.buffer = createUniformBuffer(device, bytes);
  }

  /** Work that has been submitted still sees the earlier words. */
  hold(words: Int32Array<ArrayBuffer>): void {
    if (this.#held !== words) this.#device.queue.writeBuffer(this.buffer, 0, words);
    this.#held = words;
  }

  /** After a failure, which may have been that of the writing. */
  forget(): void {
    this.#held = undefined;
  }
}

export interface Bindings {
  readonly launches: Launch<Storage>[];
  /** It has to hold `words` while the launches run. */
  readonly parameters: ParameterBuffer;
  readonly words: Int32Array<ArrayBuffer>;
}

export function bindPlan(
  lease: Lease,
  dispatches: readonly StepDispatch[],
  pipelines: readonly GPUComputePipeline[],
  buffers: ReadonlyMap<Storage, GPUBuffer>,
): Bindings {
  const { device, shared } = lease;
  const { words, parts } = layOutParameters(device, dispatches);
  const parameters = lease.borrowItem(
    device,
    `parameters ${words.length}`,
    () => new ParameterBuffer(device, words.byteLength),
    ({ buffer }) => buffer.destroy(),
  );
  const launches = dispatches.map(({ resources, grid }, index) => {
    const pipeline = pipelines[index];
    const layout = lease.borrowItem(pipeline, 'layout', () => pipeline.getBindGroupLayout(0));
    const part = { buffer: parameters.buffer, offset: parts[index].offset, size: parts[index].size };
    const bound = resources.map((storage) => buffers.get(storage) as GPUBuffer);
    const key = `${shared.idOf(pipeline)} ${part.offset} ${bound.map((buffer) => shared.idOf(buffer))}`;
    const create = (): GPUBindGroup => bindGroupOf(device, layout, [part, ...bound.map((buffer) => ({ buffer }))]);
    return { pipeline, layout, parameters: part, resources, grid, bindings: lease.borrowItem(parameters, key, create) };
  });
  return { launches, parameters, words };
}
