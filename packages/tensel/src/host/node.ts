import { readFile, stat } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';

export function locate(source: string | URL): URL {
  return typeof source === 'string' && !/^(https?|file):\/\//.test(source) ? pathToFileURL(source) : new URL(source);
}

export async function open(
  url: URL,
  checkSize: (size: number) => void,
  signal?: AbortSignal,
): Promise<Uint8Array | Response> {
  if (url.protocol !== 'file:') return fetch(url, { signal });
  checkSize((await stat(url)).size);
  // A plain view, because a Buffer's `slice` does not copy.
  const { buffer, byteOffset, length } = await readFile(url, { signal });
  return new Uint8Array(buffer, byteOffset, length);
}

/** Node downloads nothing, so it leaves the search for a GPU to the backend. */
export async function checkForGpu(): Promise<void> {}
