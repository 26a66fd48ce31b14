/// <reference types="@webgpu/types" preserve="true" />
import { messageOf, TenselError } from '@tensel/ops/internal';
import { openGpu } from '#host';

// WebGPU's flags, which Node has no globals for.
export const BUFFER = {
  mapRead: 1,
  mapWrite: 2,
  copySource: 4,
  copyTarget: 8,
  uniform: 64,
  storage: 128,
  queries: 512,
} as const;
export const TEXTURE = { copySource: 1, copyTarget: 2, sampled: 4, storage: 8, attachment: 16 } as const;
export const STORAGE_USAGE = BUFFER.storage | BUFFER.copySource | BUFFER.copyTarget;

const WANTED_FEATURES: GPUFeatureName[] = ['shader-f16', 'timestamp-query'];
const RAISED_LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxStorageBuffersPerShaderStage',
  'maxTextureDimension2D',
] as const;

const SOFTWARE_NAMES = /\b(swiftshader|llvmpipe|lavapipe|softpipe|warp|software|basic render driver)\b/i;

/** Before Chrome 132 a device does not describe its adapter, and the adapter itself says whether it is a fallback. */
const adapters = new WeakMap<GPUDevice, Partial<GPUAdapter> & { isFallbackAdapter?: boolean }>();
const losses = new WeakMap<GPUDevice, string | undefined>();
let shared: Promise<GPUDevice> | undefined;

/** Why the device was lost, if it has been. The first call starts to watch it. */
export function lossOf(device: GPUDevice): string | undefined {
  if (!losses.has(device)) {
    losses.set(device, undefined);
    device.lost.then(({ message, reason }) =>
      losses.set(device, `the GPU device was lost (${message.trim() || reason})`),
    );
  }
  return losses.get(device);
}

export function checkDevice(device: GPUDevice): void {
  const loss = lossOf(device);
  if (loss) throw new TenselError('device', loss);
}

async function requestDevice(gpu: GPU): Promise<GPUDevice> {
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('WebGPU found no adapter');
  const device = await adapter.requestDevice({
    requiredFeatures: WANTED_FEATURES.filter((feature) => adapter.features.has(feature)),
    requiredLimits: Object.fromEntries(RAISED_LIMITS.map((name) => [name, adapter.limits[name]])),
  });
  adapters.set(device, adapter);
  device.lost.then(() => {
    shared = undefined;
  });
  return device;
}

/** Deno tells of a software adapter only in its `description`. One that tells nothing is taken for hardware. */
export function isSoftware(device: GPUDevice): boolean {
  const adapter = adapters.get(device);
  const info: Partial<GPUAdapterInfo> = device.adapterInfo ?? adapter?.info ?? {};
  const isFallback = info.isFallbackAdapter || adapter?.isFallbackAdapter;
  return isFallback || SOFTWARE_NAMES.test(`${info.architecture} ${info.description}`);
}

export async function sharedDevice(hardwareOnly: boolean): Promise<GPUDevice> {
  try {
    const gpu = await openGpu(hardwareOnly);
    shared ??= requestDevice(gpu);
    return await shared.catch((error) => {
      shared = undefined;
      throw error;
    });
  } catch (cause) {
    throw new TenselError('device', `there is no GPU to use: ${messageOf(cause)}`, { cause });
  }
}

/** The device of every model that was given none. If it is lost, the next call requests another. */
export function getDevice(): Promise<GPUDevice> {
  return sharedDevice(false);
}

function deviceError(cause: unknown): TenselError {
  if (cause instanceof TenselError) return cause;
  return new TenselError('device', `the GPU failed: ${messageOf(cause)}`, { cause });
}

/**
 * Calls `work` at once, and rejects if the GPU refuses anything that it does before it first waits.
 * WebGPU would otherwise skip that work in silence. With `refusal`, a refusal is the fault of the caller's input.
 */
export async function guarded<Result>(
  device: GPUDevice,
  work: () => Result | Promise<Result>,
  refusal?: string,
): Promise<Result> {
  lossOf(device);
  device.pushErrorScope('out-of-memory');
  device.pushErrorScope('validation');
  const outcome = (async () => work())();
  const [result, invalid, exhausted] = await Promise.allSettled([
    outcome,
    device.popErrorScope(),
    device.popErrorScope(),
  ]);
  checkDevice(device);
  if (exhausted.status === 'fulfilled' && exhausted.value) {
    throw new TenselError('limit', `the GPU is out of memory: ${exhausted.value.message}`);
  }
  if (invalid.status === 'rejected') throw deviceError(invalid.reason);
  if (invalid.value) {
    throw new TenselError(
      refusal ? 'invalid-input' : 'device',
      `${refusal ?? 'the GPU failed'}: ${invalid.value.message}`,
    );
  }
  if (result.status === 'rejected') throw deviceError(result.reason);
  return result.value;
}
