import { messageOf, TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';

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

/** The browser's decoder is always ready. */
export async function prepareDecoder(): Promise<void> {}

export function decode(bytes: Uint8Array): Promise<Pixels> {
  return capture(new Blob([bytes as Uint8Array<ArrayBuffer>]));
}

export async function capture(source: CanvasImageSource | Blob): Promise<Pixels> {
  try {
    const bitmap = await createImageBitmap(source);
    const { width, height } = bitmap;
    const canvas = new OffscreenCanvas(width, height);
    const context = canvas.getContext('2d', { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
    context.drawImage(bitmap, 0, 0);
    bitmap.close();
    return { data: context.getImageData(0, 0, width, height).data, width, height };
  } catch (error) {
    throw new TenselError('invalid-input', `this browser cannot decode the picture: ${messageOf(error)}`, {
      cause: error,
    });
  }
}
