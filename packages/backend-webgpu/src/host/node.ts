import { existsSync } from 'node:fs';

// Not a literal where it is imported: bundlers would then insist on the optional package.
const DAWN = 'webgpu';
const ENABLED = ['vulkan_enable_f16_on_nvidia'];
const DISABLED = [
  // Browsers round timestamps against side channels, which would leave a profile nothing to show.
  'timestamp_quantization',
  // SwiftShader takes seconds to compile this way of clearing memory. Dawn then clears it with a loop.
  'use_vulkan_zero_initialize_workgroup_memory_extension',
];
const LINUX_GPU_FILES = ['/dev/dri', '/dev/nvidiactl', '/dev/dxg'];

// Dawn shuts down under its devices when this is collected.
let dawn: Promise<GPU> | undefined;

async function startDawn(): Promise<GPU> {
  try {
    const { create } = await import(/* webpackIgnore: true */ /* @vite-ignore */ DAWN);
    return create([`enable-dawn-features=${ENABLED}`, `disable-dawn-features=${DISABLED}`]);
  } catch (cause) {
    const isAbsent = (cause as NodeJS.ErrnoException).code === 'ERR_MODULE_NOT_FOUND';
    throw isAbsent ? new Error('Node needs the optional package: npm install webgpu', { cause }) : cause;
  }
}

/** Throws where there is no WebGPU. */
export async function openGpu(hardwareOnly: boolean): Promise<GPU> {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  // Dawn's search for drivers prints warnings, which a machine without a GPU is spared.
  if (hardwareOnly && process.platform === 'linux' && !LINUX_GPU_FILES.some((path) => existsSync(path))) {
    throw new Error('this machine has no GPU');
  }
  dawn ??= startDawn();
  return dawn;
}

/** A device does not tell. Dawn has every feature that is asked about here. */
export function hasLanguageFeature(name: string): boolean {
  const gpu = globalThis.navigator?.gpu;
  return gpu ? (gpu.wgslLanguageFeatures?.has(name) ?? false) : true;
}
