import { findOnPath } from './prerequisites.ts';

/** WebGPU on SwiftShader, without the way of clearing memory that takes it seconds to compile. */
export const chromiumFlags: string[] = [
  '--enable-unsafe-webgpu',
  '--use-webgpu-adapter=swiftshader',
  '--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension',
  // No page reaches past this machine.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

export const chromiumOnPath = (): string | undefined => findOnPath('chromium');
