import type { TensorData } from '@tensel/ops/internal';
import type { Format } from './format.ts';

/** Elements that are known when a plan is made. They never change, so backends key what they pack by this object. */
export interface Constant {
  readonly format: Format;
  readonly length: number;
  /** Leave the array unchanged. For a weight that a backend has taken over, each call makes a copy. */
  read(): TensorData;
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
