import type { TensorData } from '@tensel/ops/internal';
import type { Format } from './format.ts';
import { untilAborted } from './runtime/mutex.ts';

/**
 * Elements in a backend's own memory, which outlive the run that wrote them, and the model too. They never change.
 * Whoever creates or retains a buffer releases it once, and the last release frees the memory.
 */
export abstract class BackendBuffer {
  #owners = 1;

  constructor(
    readonly format: Format,
    readonly length: number,
  ) {}

  get isShared(): boolean {
    return this.#owners > 1;
  }

  /** The buffer whose memory this one shows. */
  get memory(): BackendBuffer {
    return this;
  }

  /** Where the elements lie on the host: a function that gives them at once, in a new array. */
  get hostReader(): (() => TensorData) | undefined {
    return undefined;
  }

  /** A new array. The caller owns the buffer until this has settled. */
  abstract read(): Promise<TensorData>;

  retain(): void {
    this.#checkAlive();
    this.#owners++;
  }

  release(): void {
    this.#checkAlive();
    if (--this.#owners === 0) this.free();
  }

  protected abstract free(): void;

  #checkAlive(): void {
    if (this.#owners === 0) throw new Error('a buffer is used after it has been freed');
  }
}

/** A tensor's elements, in row-major order: an array on the host, or a buffer of some backend. */
export type Contents = TensorData | BackendBuffer;

export function isBuffer(contents: Contents): contents is BackendBuffer {
  return !ArrayBuffer.isView(contents);
}

export function hostReaderOf(contents: Contents): (() => TensorData) | undefined {
  return isBuffer(contents) ? contents.hostReader : () => contents.slice();
}

/** An array is given as it is. A buffer is held until it has been read, though an abort rejects at once. */
export async function readContents(contents: Contents, signal?: AbortSignal): Promise<TensorData> {
  if (!isBuffer(contents)) return contents;
  contents.retain();
  const reading = contents.read().finally(() => contents.release());
  return untilAborted(reading, signal);
}

export function retain(contents: Contents): void {
  if (isBuffer(contents)) contents.retain();
}

export function release(contents: Contents): void {
  if (isBuffer(contents)) contents.release();
}
