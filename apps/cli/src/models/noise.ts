// Made-up inputs for trying a model. The demo uses this module too, so it must work in a browser.
import { checkShape, isFloat, narrow, sizeOf, wideTensor } from '@tensel/ops/internal';
import type { Tensor, TensorInfo } from 'tensel';

/** What stands in for an open size: a picture's side in a tensor of four axes, and else a sequence's length. */
const ASSUMED = { side: 224, length: 64 };

export function assumedShape(shape: readonly (number | null)[]): number[] {
  const open = shape.length === 4 ? [1, 3, ASSUMED.side, ASSUMED.side] : [1];
  if (shape.length === 4 && shape[3] !== null && shape[3] <= 4) open[1] = ASSUMED.side;
  return shape.map((size, axis) => size ?? open[axis] ?? ASSUMED.length);
}

/** The same on every run. Integers are all 1, which is valid as an index, a mask and a count. */
export function noise({ dtype }: TensorInfo, shape: number[], seed: number): Tensor {
  checkShape(shape, Float32Array.BYTES_PER_ELEMENT);
  let state = seed;
  const next = (): number => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state / 2 ** 31;
  };
  const values = new Float32Array(sizeOf(shape)).map(() => (isFloat(dtype) ? next() : 1));
  return narrow(wideTensor(dtype, shape, values));
}
