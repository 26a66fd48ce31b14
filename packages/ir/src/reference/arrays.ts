import { sizeOf, type TensorData } from '@tensel/ops/internal';
import type { Storage } from '../storage.ts';
import type { View } from '../view.ts';

/** Finds the array that holds a storage's elements, in its format. */
export type Arrays = (storage: Storage) => TensorData;
export type Floats = Float32Array | Float64Array;

/** The elements of a dense view. */
export function elementsOf<Data extends TensorData = TensorData>(view: View, arrays: Arrays): Data {
  return arrays(view.storage).subarray(view.offset, view.offset + sizeOf(view.shape)) as Data;
}
