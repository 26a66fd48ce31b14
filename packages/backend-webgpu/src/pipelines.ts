import { roundUp, submit } from './buffers.ts';
import { BUFFER } from './device.ts';
import type { Dispatch } from './wgsl/shader.ts';

const MAX_PIPELINES = 2048;

type Compiled = GPUComputePipeline | Promise<GPUComputePipeline>;

/** A device's pipelines by their source, so that all its models share them. */
const caches = new WeakMap<GPUDevice, Map<string, Compiled>>();

function cached(
  device: GPUDevice,
  code: string,
  create: (descriptor: GPUComputePipelineDescriptor) => Compiled,
): Compiled {
  const cache = caches.get(device) ?? new Map<string, Compiled>();
  caches.set(device, cache);
  const pipeline =
    cache.get(code) ?? create({ layout: 'auto', compute: { module: device.createShaderModule({ code }) } });
  cache.set(code, pipeline);
  if (cache.size > MAX_PIPELINES) cache.delete(cache.keys().next().value as string);
  return pipeline;
}

/** Compiles in the background. */
export async function pipelineFor(device: GPUDevice, code: string): Promise<GPUComputePipeline> {
  try {
    return await cached(device, code, (descriptor) => device.createComputePipelineAsync(descriptor));
  } catch (error) {
    caches.get(device)?.delete(code);
    throw error;
  }
}

/** A dispatch that is ready to be recorded. */
export interface Launch<Resource = unknown> extends Pick<Dispatch<Resource>, 'resources' | 'grid'> {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
  readonly parameters: GPUBufferBinding;
  readonly bindings: GPUBindGroup;
}

export function bindGroupOf(
  device: GPUDevice,
  layout: GPUBindGroupLayout,
  bound: readonly GPUBindingResource[],
): GPUBindGroup {
  return device.createBindGroup({ layout, entries: bound.map((resource, binding) => ({ binding, resource })) });
}

/** Binds a launch to what `resourceOf` now gives. */
export function rebind<Resource>(
  device: GPUDevice,
  { pipeline, layout, parameters, resources, grid }: Omit<Launch<Resource>, 'bindings'>,
  resourceOf: (resource: Resource) => GPUBindingResource,
): Launch<Resource> {
  const bindings = bindGroupOf(device, layout, [parameters, ...resources.map(resourceOf)]);
  return { pipeline, layout, parameters, resources, grid, bindings };
}

export function createUniformBuffer(device: GPUDevice, size: number): GPUBuffer {
  return device.createBuffer({ size, usage: BUFFER.uniform | BUFFER.copyTarget });
}

/** The parameters of all dispatches as the words of one buffer, and the bytes that each has there. */
export function layOutParameters(
  device: GPUDevice,
  dispatches: readonly Dispatch<unknown>[],
): { words: Int32Array<ArrayBuffer>; parts: { offset: number; size: number }[] } {
  const alignment = Math.max(16, device.limits.minUniformBufferOffsetAlignment);
  let end = 0;
  const parts = dispatches.map(({ parameters }) => {
    const part = { offset: end, size: roundUp(4 * parameters.length, alignment) };
    end += part.size;
    return part;
  });
  const words = new Int32Array(end / 4);
  for (const [index, { offset }] of parts.entries()) words.set(dispatches[index].parameters, offset / 4);
  return { words, parts };
}

export function recordPass(
  encoder: GPUCommandEncoder,
  launches: readonly Launch[],
  descriptor: GPUComputePassDescriptor = {},
): void {
  const pass = encoder.beginComputePass(descriptor);
  let current: GPUComputePipeline | undefined;
  for (const { pipeline, bindings, grid } of launches) {
    if (pipeline !== current) pass.setPipeline(pipeline);
    current = pipeline;
    pass.setBindGroup(0, bindings);
    pass.dispatchWorkgroups(grid[0], grid[1]);
  }
  pass.end();
}

/** Submits one dispatch before it returns, so that the caller's resources may change right after. */
export function dispatchNow(device: GPUDevice, dispatch: Dispatch<GPUBindingResource>): void {
  const { code, resources, grid } = dispatch;
  const pipeline = cached(device, code, (descriptor) => device.createComputePipeline(descriptor)) as GPUComputePipeline;
  const { words } = layOutParameters(device, [dispatch]);
  const buffer = createUniformBuffer(device, words.byteLength);
  device.queue.writeBuffer(buffer, 0, words);
  const unbound = { pipeline, layout: pipeline.getBindGroupLayout(0), parameters: { buffer }, resources, grid };
  const launch = rebind(device, unbound, (resource) => resource);
  submit(device, (encoder) => recordPass(encoder, [launch]));
  buffer.destroy();
}
