import type { Work } from '@tensel/ir/internal';
import { inPieces } from './pieces.ts';

/** The integers that `valueAt` gives for the indices below `count`. */
export function* listOf(count: number, valueAt: (index: number) => number): Work<Int32Array> {
  const list = new Int32Array(count);
  yield* inPieces(count, (start, end) => {
    for (let index = start; index < end; index++) list[index] = valueAt(index);
  });
  return list;
}

/**
 * A stable merge sort, which may reuse the array. The engine's own sort cannot pause, and would copy it onto the
 * JavaScript heap, which tens of millions of indices exhaust. `cost` is that of a comparison.
 */
export function* sortIndices(
  indices: Int32Array,
  compare: (a: number, b: number) => number,
  cost = 1,
): Work<Int32Array> {
  const { length } = indices;
  if (length < 2) return indices;
  let source = indices;
  let target: Int32Array = new Int32Array(length);
  // A piece may end within the merge of two runs. The next goes on from here.
  let [width, nextLeft] = [1, 0];
  const merge = (from: number, to: number): void => {
    const [runs, merged] = [source, target];
    for (let start = from - (from % (2 * width)); start < to; start += 2 * width) {
      const middle = Math.min(start + width, length);
      const end = Math.min(middle + width, length);
      let place = Math.max(start, from);
      let left = place === start ? start : nextLeft;
      let right = middle + place - left;
      for (const stop = Math.min(end, to); place < stop; place++) {
        const takesRight = left === middle || (right < end && compare(runs[left], runs[right]) > 0);
        merged[place] = takesRight ? runs[right++] : runs[left++];
      }
      nextLeft = left;
    }
  };
  for (; width < length; width *= 2) {
    yield* inPieces(length, merge, cost);
    [source, target] = [target, source];
  }
  return source;
}

/** The indices below `count` that pass a test of this `cost`, in order. */
export function* indicesWhere(count: number, passes: (index: number) => boolean, cost = 1): Work<Int32Array> {
  const indices = new Int32Array(count);
  let found = 0;
  const test = (start: number, end: number): void => {
    for (let index = start; index < end; index++) if (passes(index)) indices[found++] = index;
  };
  yield* inPieces(count, test, cost);
  return indices.subarray(0, found);
}
