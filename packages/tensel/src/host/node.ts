import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

// Node has loaded these already. To import them, or `fs/promises`, would load a dozen more modules.
const builtIn = createRequire(process.execPath);
const { readFile, stat }: typeof import('node:fs') = builtIn('node:fs');
const { promisify }: typeof import('node:util') = builtIn('node:util');

export function locate(source: string | URL): URL {
  return typeof source === 'string' && !/^(https?|file):\/\//.test(source) ? pathToFileURL(source) : new URL(source);
}

export async function open(
  url: URL,
  checkSize: (size: number) => void,
  signal?: AbortSignal,
): Promise<Uint8Array | Response> {
  if (url.protocol !== 'file:') return fetch(url, { signal });
  checkSize((await promisify(stat)(url)).size);
  const options = { encoding: null, signal: signal ?? undefined };
  // A plain view, because a Buffer's `slice` does not copy.
  const { buffer, byteOffset, length } = await promisify(readFile)(url, options);
  return new Uint8Array(buffer, byteOffset, length);
}

/** Node downloads nothing, so it leaves the search for a GPU to the backend. */
export async function checkForGpu(): Promise<void> {}
