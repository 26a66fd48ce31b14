import { isFloat, rangeOf, sizeOf } from '@tensel/ops/internal';
import type { DType, Tensor } from 'tensel';
import { type Random, seededRandom } from '../seeded-values.ts';
import { tensorOf } from './tensors.ts';

const DTYPE_WEIGHTS: [DType, number][] = [
  ['float32', 8],
  ['float16', 6],
  ['int8', 4],
  ['uint8', 4],
  ['bool', 2],
  ['int16', 2],
  ['uint16', 2],
  ['int32', 1],
  ['uint32', 0.5],
  ['int64', 0.5],
  ['float64', 0.5],
];

/** Seeded choices. */
export class Dice {
  readonly #random: Random;

  constructor(seed: number) {
    this.#random = seededRandom(seed);
  }

  chance(probability: number): boolean {
    return this.#random() < probability;
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.#random() * (high - low + 1));
  }

  oneOf<const Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  weighted<Item>(choices: readonly (readonly [Item, number])[]): Item {
    let rest = this.#random() * choices.reduce((sum, [, weight]) => sum + weight, 0);
    for (const [item, weight] of choices) {
      rest -= weight;
      if (rest < 0) return item;
    }
    return choices[0][0];
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }

  dtype(): DType {
    return this.weighted(DTYPE_WEIGHTS);
  }

  /** Mostly odd, so that narrow elements do not fill words or vectors. */
  size(): number {
    return this.oneOf([1, 2, 3, 3, 4, 5, 5, 7, 9]);
  }

  integers(dtype: DType, shape: readonly number[], low: number, high: number): Tensor {
    const values = Array.from({ length: sizeOf(shape) }, () => this.between(low, high));
    return tensorOf(dtype, shape, values);
  }

  /**
   * Floats are multiples of a quarter of `largest`, so that many sums and products are exact.
   * Narrow integers take their whole range, so that signs and wrapping matter.
   */
  tensor(dtype: DType, shape: readonly number[], largest = 2): Tensor {
    if (isFloat(dtype)) {
      const values = Array.from({ length: sizeOf(shape) }, () => (this.between(-4, 4) * largest) / 4);
      return tensorOf(dtype, shape, values);
    }
    const [low, high] = rangeOf(dtype).map(Number);
    const limit = high < 2 ** 16 && this.chance(0.7) ? Infinity : 9;
    return this.integers(dtype, shape, Math.max(low, -limit), Math.min(high, limit));
  }
}
