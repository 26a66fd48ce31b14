import type { CpuOptions } from '@tensel/backend-cpu';
import type { Backend } from '@tensel/ir/internal';
import { TenselError } from '@tensel/ops/internal';

export function locate(source: string | URL): URL {
  return new URL(source, globalThis.document?.baseURI ?? globalThis.location?.href);
}

export function open(
  url: URL,
  _checkSize: (size: number) => void,
  signal?: AbortSignal,
): Promise<Uint8Array | Response> {
  return fetch(url, { signal });
}

/** Throws where `auto` would turn the GPU down, so that such a page is spared the download of that backend. */
export async function checkForGpu(): Promise<void> {
  const adapter = await globalThis.navigator?.gpu?.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new TenselError('device', 'this browser offers no GPU through WebGPU');
  if (adapter.info?.isFallbackAdapter) throw new TenselError('device', 'the only GPU is emulated in software');
}

export interface MachineCodeHost {
  prefetch(): Promise<unknown>;
  createBackend(options: CpuOptions): Promise<Backend>;
}

/** A page has none. */
export const machineCode: MachineCodeHost | undefined = undefined;
