import type { TensorData } from '@tensel/ops/internal';
import type { Format } from './format.ts';

/** Elements that are known when a plan is made. They never change, so backends key what they pack by this object. */
export interface Constant {
  readonly format: Format;
  readonly length: number;
  /** Present where float32 elements are stored as small integers. */
  readonly quantization?: Quantization;
  /** Leave the array unchanged. For a weight that a backend has taken over, each call makes a copy. */
  read(): TensorData;
}

/**
 * A matrix `[rows, depth]` whose rows are cut into blocks, of which the last may be short.
 * An element is `(level - zeroPoint) * scale + offset`, with the three numbers of its block.
 */
export interface Quantization {
  readonly rows: number;
  readonly depth: number;
  readonly bits: 2 | 4 | 8;
  readonly blockSize: number;
  /** u8 `[rows, blocks, 4 * wordsPerBlock]`: unsigned fields, the first in the lowest bits. Padding may hold anything. */
  readonly levels: Constant;
  /** f32 or f16 `[rows, blocks]` */
  readonly scales: Constant;
  /** One for all blocks, or else u8, f16 or f32 `[rows, blocks]`. */
  readonly zeroPoints: number | Constant;
  /** f32 `[rows, blocks]` */
  readonly offsets?: Constant;
  /** Finite f32 `[2 ** bits]`: the number that stands in the place of each level. */
  readonly codebook?: Constant;
}

export function createConstant(format: Format, data: TensorData): Constant {
  return { format, length: data.length, read: () => data };
}

/**
 * A constant that lasts as long as its model. A backend that holds all its elements, in whatever order, may take it
 * over, so that the model has them once.
 */
export class Weight implements Constant {
  readonly length: number;
  #source: TensorData | (() => TensorData);

  constructor(
    readonly format: Format,
    data: TensorData,
  ) {
    this.length = data.length;
    this.#source = data;
  }

  get isTakenOver(): boolean {
    return typeof this.#source === 'function';
  }

  read(): TensorData {
    return typeof this.#source === 'function' ? this.#source() : this.#source;
  }

  /** Lets go of the array. `restore` gives an equal one, for as long as the backend is not disposed. */
  takeOver(restore: () => TensorData): void {
    this.#source = restore;
  }

  /** Copies an array that is part of a larger buffer, such as the model's file, which it would keep alive. */
  unpin(): void {
    const source = this.#source;
    if (typeof source !== 'function' && source.byteLength < source.buffer.byteLength) this.#source = source.slice();
  }
}
