import type { WideArray } from '../scalar.ts';
import { sizeOf } from '../shape.ts';
import type { Storage, View } from '../view.ts';

/** Finds the array that holds a storage's elements. */
export type Arrays = (storage: Storage) => WideArray;
export type Floats = Float32Array | Float64Array;

/** The elements of a dense view. */
export function elementsOf<Elements extends WideArray = WideArray>(view: View, arrays: Arrays): Elements {
  return arrays(view.storage).subarray(view.offset, view.offset + sizeOf(view.shape)) as Elements;
}
