// Backends are imported on demand, so that a page loads only the one that it uses.
import type { BackendName } from '@tensel/graph';
import { type Graph, PRODUCTS, type Ref, subgraphsOf } from '@tensel/graph/internal';
import { type Backend, createReferenceBackend, type Note, type TargetName } from '@tensel/ir/internal';
import { invalidInput, messageOf, quote, sizeOf, TenselError } from '@tensel/ops/internal';
import { checkForGpu, machineCode } from '#host';

export interface BackendOptions {
  /** Default `auto`. Any other is used or refused. */
  backend?: 'auto' | BackendName;
  /**
   * What `cpu` compiles its kernels to. Default `auto`: machine code in Node where it can be had, else WebAssembly.
   * Any other is used or refused.
   */
  target?: 'auto' | TargetName;
  /** The most threads that `cpu` uses, the caller's included. Default: the cores available, up to 8. */
  threads?: number;
  /** The most bytes that a run on `cpu` or `reference` may take for its tensors, weights aside. Default 2 GiB. */
  memoryLimit?: number;
  /** The device for `webgpu`, which stays the caller's. Default: one that all models share. */
  device?: GPUDevice;
  /** With `float16`, `webgpu` stores weights and activations as halves, where the device can. Sums stay float32. */
  precision?: 'float32' | 'float16';
}

/** A model with fewer weights is done on the CPU before the GPU has answered. */
const LEAST_GPU_WEIGHTS = 100_000;

/** Starts to fetch a backend that is sure to be needed, while the model is read. A failure shows when it is created. */
export function prefetchBackend({ backend, target }: BackendOptions): void {
  if (backend !== 'cpu') return;
  import('@tensel/backend-cpu').catch(() => {});
  if (target !== 'wasm') machineCode?.prefetch().catch(() => {});
}

const isDeviceError = (error: unknown): error is TenselError => error instanceof TenselError && error.code === 'device';

async function createOnWasm({ threads, memoryLimit }: BackendOptions): Promise<Backend> {
  const { createCpuBackend } = await import('@tensel/backend-cpu');
  return createCpuBackend({ threads, memoryLimit });
}

async function createCpu(options: BackendOptions): Promise<Backend> {
  const { target = 'auto', threads, memoryLimit } = options;
  if (target === 'wasm' || (target === 'auto' && !machineCode)) return createOnWasm(options);
  if (!machineCode)
    throw new TenselError('device', 'machine code is not available here: it needs Node on x86-64, on Linux or Windows');
  try {
    return await machineCode.createBackend({ threads, memoryLimit });
  } catch (error) {
    if (target === 'x64' || !isDeviceError(error)) throw error;
    const message = `${error.message}; WebAssembly is in use`;
    return withNote(await createOnWasm(options), { code: 'no-machine-code', message });
  }
}

async function createBestCpu(options: BackendOptions): Promise<Backend> {
  try {
    return await createCpu(options);
  } catch (error) {
    if (!isDeviceError(error) || (options.target ?? 'auto') !== 'auto') throw error;
    const message = `${error.message}; the much slower reference backend is in use`;
    return { ...createReferenceBackend(options), notes: [{ code: 'no-webassembly', message }] };
  }
}

async function createGpu(options: BackendOptions, isAutomatic: boolean): Promise<Backend> {
  const { createAutomaticBackend, createWebGpuBackend } = await import('@tensel/backend-webgpu/internal');
  const create = isAutomatic ? createAutomaticBackend : createWebGpuBackend;
  return create({ device: options.device, precision: options.precision, createCpu: () => createBestCpu(options) });
}

/** What may lie between stored weights and their product. */
const CONVERSIONS = ['cast', 'dequantize', 'identity', 'quantize', 'reshape', 'transpose'];

/** A branch counts like its heavier side. Loops do not count, since each iteration is a round trip. */
function weightsInProducts({ nodes }: Graph, sizes = new Map<Ref | undefined, number>()): number {
  const sizeAt = (ref: Ref | undefined): number => (ref?.constant ? sizeOf(ref.constant.shape) : (sizes.get(ref) ?? 0));
  let weights = 0;
  for (const node of nodes) {
    const { operator, inputs, outputs } = node;
    if (CONVERSIONS.includes(operator)) sizes.set(outputs[0], sizeAt(inputs[0]));
    if (PRODUCTS.includes(operator)) weights += sizeAt(inputs[1]);
    if (operator === 'if') weights += Math.max(...subgraphsOf(node).map((branch) => weightsInProducts(branch, sizes)));
  }
  return weights;
}

function gainsByGpu(graph: Graph): boolean {
  return weightsInProducts(graph) >= LEAST_GPU_WEIGHTS;
}

function withNote(backend: Backend, note: Note): Backend {
  return Object.assign(backend, { notes: [note, ...(backend.notes ?? [])] });
}

async function createBest(graph: Graph, options: BackendOptions): Promise<Backend> {
  if (!options.device && !gainsByGpu(graph)) return createBestCpu(options);
  try {
    if (!options.device) await checkForGpu();
    return await createGpu(options, true);
  } catch (error) {
    // A host's WebGPU may fail in any way. Only a wrong option is the caller's fault.
    if (error instanceof TenselError && error.code === 'invalid-input') throw error;
    const message = `${isDeviceError(error) ? '' : 'the GPU could not be set up: '}${messageOf(error)}; the CPU is in use`;
    return withNote(await createBestCpu(options), { code: 'no-gpu', message });
  }
}

export async function createBackend(graph: Graph, options: BackendOptions): Promise<Backend> {
  const { backend = 'auto', target = 'auto', precision = 'float32' } = options;
  if (!['auto', 'wasm', 'x64'].includes(target)) {
    invalidInput(`there is no target ${quote(target)}; choose auto, wasm or x64`);
  }
  if (precision !== 'float32' && precision !== 'float16') {
    invalidInput(`precision is float32 or float16, not ${quote(precision)}`);
  }
  switch (backend) {
    case 'auto':
      return createBest(graph, options);
    case 'webgpu':
      return createGpu(options, false);
    case 'cpu':
      return createCpu(options);
    case 'reference':
      return createReferenceBackend(options);
    default:
      invalidInput(`there is no backend ${quote(backend)}; choose auto, cpu, webgpu or reference`);
  }
}
