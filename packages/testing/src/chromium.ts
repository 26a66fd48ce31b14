import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** WebGPU on SwiftShader, without the way of clearing memory that takes it seconds to compile. */
export const chromiumFlags: string[] = [
  '--enable-unsafe-webgpu',
  '--use-webgpu-adapter=swiftshader',
  '--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension',
  // No page reaches past this machine.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

export function chromiumOnPath(): string | undefined {
  const paths = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  return paths.find((path) => existsSync(path));
}
