import { invalidInput, messageOf, TenselError } from '@tensel/ops/internal';
import { locate, open } from '#host';

/** A string is a path in Node and a URL elsewhere. */
export type ByteSource = string | URL | Uint8Array | ArrayBuffer | Blob;

export interface Progress {
  /** Bytes of the file that is being read. */
  loaded: number;
  total: number | null;
}

export interface ReadBytesOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

const MAX_FILE_BYTES = 2 ** 31 - 1;

function checkSize(size: number): void {
  if (size > MAX_FILE_BYTES) throw new TenselError('limit', `a file of ${size} bytes is past the limit of 2 GiB`);
}

async function readResponse(response: Response, onProgress: ReadBytesOptions['onProgress']): Promise<Uint8Array> {
  if (!response.ok) throw new Error(`HTTP ${response.status} ${response.statusText}`.trim());
  // The length of a compressed response says nothing about the bytes that come out of it.
  const length = response.headers.has('content-encoding') ? null : response.headers.get('content-length');
  const total = length === null ? null : Number(length);
  checkSize(total ?? 0);
  let loaded = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      loaded += chunk.length;
      checkSize(loaded);
      onProgress?.({ loaded, total });
      controller.enqueue(chunk);
    },
  });
  return new Uint8Array(await new Response(response.body?.pipeThrough(counter)).arrayBuffer());
}

export function isLocation(source: unknown): source is string | URL {
  return typeof source === 'string' || source instanceof URL;
}

async function readFile(source: string | URL | Blob, { signal, onProgress }: ReadBytesOptions): Promise<Uint8Array> {
  try {
    if (!isLocation(source)) {
      checkSize(source.size);
      return new Uint8Array(await source.arrayBuffer());
    }
    const opened = await open(locate(source), checkSize, signal);
    if (!(opened instanceof Uint8Array)) return await readResponse(opened, onProgress);
    onProgress?.({ loaded: opened.length, total: opened.length });
    return opened;
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof TenselError) throw error;
    throw new TenselError('io', `cannot read ${isLocation(source) ? source : 'the Blob'}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** Bytes that nobody else holds, so a model may keep views of them. */
export async function readBytes(source: ByteSource, options: ReadBytesOptions): Promise<Uint8Array> {
  if (isLocation(source) || source instanceof Blob) return readFile(source, options);
  if (typeof source?.byteLength !== 'number') invalidInput('a file is given as a path, a URL, bytes or a Blob');
  checkSize(source.byteLength);
  // A buffer that has been transferred has no bytes left, and takes no view.
  if (source.byteLength === 0) return new Uint8Array();
  const view = ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
  return view.slice();
}
