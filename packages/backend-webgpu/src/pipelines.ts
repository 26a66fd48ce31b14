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

/** Binds a launch to what `resourceOf` now gives. */
export function rebind<Resource>(
  device: GPUDevice,
  launch: Omit<Launch<Resource>, 'bindings'>,
  resourceOf: (resource: Resource) => GPUBindingResource,
): Launch<Resource> {
  const { pipeline, layout, parameters, resources, grid } = launch;
  const bound = [parameters, ...resources.map(resourceOf)];
  const entries = bound.map((resource, binding) => ({ binding, resource }));
  return { pipeline, layout, parameters, resources, grid, bindings: device.createBindGroup({ layout, entries }) };
}

/** Binds each dispatch to its pipeline, its resources and its part of one new buffer of parameters. */
export function bindAll<Resource>(
  device: GPUDevice,
  dispatches: readonly Dispatch<Resource>[],
  pipelines: readonly GPUComputePipeline[],
  resourceOf: (resource: Resource) => GPUBindingResource,
): { launches: Launch<Resource>[]; parameters: GPUBuffer } {
  const alignment = device.limits.minUniformBufferOffsetAlignment;
  const sizes = dispatches.map(({ parameters }) => roundUp(4 * parameters.length, Math.max(16, alignment)));
  const words = new Int32Array(sizes.reduce((a, b) => a + b, 0) / 4);
  const buffer = device.createBuffer({ size: words.byteLength, usage: BUFFER.uniform | BUFFER.copyTarget });
  const layouts = new Map(Array.from(new Set(pipelines), (pipeline) => [pipeline, pipeline.getBindGroupLayout(0)]));
  let offset = 0;
  const launches = dispatches.map(({ parameters, resources, grid }, index) => {
    words.set(parameters, offset / 4);
    const part = { buffer, offset, size: sizes[index] };
    offset += sizes[index];
    const pipeline = pipelines[index];
    const layout = layouts.get(pipeline) as GPUBindGroupLayout;
    return rebind(device, { pipeline, layout, parameters: part, resources, grid }, resourceOf);
  });
  device.queue.writeBuffer(buffer, 0, words);
  return { launches, parameters: buffer };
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
  const pipeline = cached(device, dispatch.code, (descriptor) => device.createComputePipeline(descriptor));
  const { launches, parameters } = bindAll(
    device,
    [dispatch],
    [pipeline as GPUComputePipeline],
    (resource) => resource,
  );
  submit(device, (encoder) => recordPass(encoder, launches));
  parameters.destroy();
}
