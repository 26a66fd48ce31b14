export { capture, openPages, prepareDecoder } from '../decoders/web.ts';

/** Relative to the page. */
export async function locateTextModel(file: string): Promise<string | URL> {
  return `ocr-models/${file}`;
}

/** Relative to the page. */
export function locateMediaPipeModel(_packageName: string, file: string): string {
  return `mediapipe-models/${file}`;
}

export function hubMirror(): string | undefined {
  return undefined;
}

const CACHE_NAME = 'tensel';

/** Paths start at the origin, so that its pages and workers share the files. A worker from a blob has no base URL. */
function inCache(path: string): URL {
  return new URL(path, location.origin);
}

export async function readCached(path: string): Promise<Uint8Array | undefined> {
  const response = await (await caches.open(CACHE_NAME)).match(inCache(path));
  return response && new Uint8Array(await response.arrayBuffer());
}

export async function writeCached(path: string, bytes: Uint8Array): Promise<void> {
  await (await caches.open(CACHE_NAME)).put(inCache(path), new Response(bytes as Uint8Array<ArrayBuffer>));
}
