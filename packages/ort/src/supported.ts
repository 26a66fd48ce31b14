export const PROVIDERS: readonly string[] = ['cpu', 'wasm', 'webgpu'];

export function listSupportedBackends(): { name: string; bundled: boolean }[] {
  return PROVIDERS.map((name) => ({ name, bundled: true }));
}
