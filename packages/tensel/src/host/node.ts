import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { MachineCodeHost } from './web.ts';

// Node has loaded these already. To import them, or `fs/promises`, would load a dozen more modules.
const builtIn = createRequire(process.execPath);
const fs: typeof import('node:fs') = builtIn('node:fs');
const { promisify }: typeof import('node:util') = builtIn('node:util');

export function locate(source: string | URL): URL {
  return typeof source === 'string' && !/^(https?|file):\/\//.test(source) ? pathToFileURL(source) : new URL(source);
}

/** An abort is heard between reads. */
const LONGEST_READ = 2 ** 26;

/** `readFile` needs this thread every half MiB, so it stands still while modules load. Long reads go on beside them. */
async function readInLongPieces(url: URL, signal?: AbortSignal): Promise<Uint8Array> {
  const file = await promisify(fs.open)(url, 'r');
  try {
    const bytes = new Uint8Array(fs.fstatSync(file).size);
    let length = 0;
    while (length < bytes.length) {
      signal?.throwIfAborted();
      const wanted = Math.min(bytes.length - length, LONGEST_READ);
      const { bytesRead } = await promisify(fs.read)(file, bytes, length, wanted, length);
      if (bytesRead === 0) break;
      length += bytesRead;
    }
    return bytes.subarray(0, length);
  } finally {
    fs.closeSync(file);
  }
}

export async function open(
  url: URL,
  checkSize: (size: number) => void,
  signal?: AbortSignal,
): Promise<Uint8Array | Response> {
  if (url.protocol !== 'file:') return fetch(url, { signal });
  // Plain `stat` and `readFile` leave a pipe's status in an array that Node shares with its module loader, which then
  // stops following links. With `bigint`, and through `promises`, they do not.
  const stats = await promisify(fs.stat)(url, { bigint: true });
  checkSize(Number(stats.size));
  if (stats.isFile() && stats.size > 0) return readInLongPieces(url, signal);
  // A pipe does not tell its size.
  const options = { encoding: null, signal: signal ?? undefined };
  // A plain view, because a Buffer's `slice` does not copy.
  const { buffer, byteOffset, length } = await fs.promises.readFile(url, options);
  return new Uint8Array(buffer, byteOffset, length);
}

/** Node downloads nothing, so it leaves the search for a GPU to the backend. */
export async function checkForGpu(): Promise<void> {}

const importX64 = (): Promise<typeof import('@tensel/target-x64')> => import('@tensel/target-x64');

const x64: MachineCodeHost = {
  prefetch: importX64,
  createBackend: async (options) => (await importX64()).createX64Backend(options),
};

/** Elsewhere WebAssembly is all there is, and so no fallback. */
export const machineCode = ['linux', 'win32'].includes(process.platform) && process.arch === 'x64' ? x64 : undefined;
