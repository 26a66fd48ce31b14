/**
 * A stable merge sort, which may reuse the array. The engine's own sort would copy it onto the JavaScript heap, which
 * tens of millions of indices exhaust.
 */
export function sortIndices(indices: Int32Array, compare: (a: number, b: number) => number): Int32Array {
  const { length } = indices;
  let source = indices;
  let target: Int32Array = new Int32Array(length);
  for (let width = 1; width < length; width *= 2) {
    for (let start = 0; start < length; start += 2 * width) {
      const middle = Math.min(start + width, length);
      const end = Math.min(middle + width, length);
      let left = start;
      let right = middle;
      for (let place = start; place < end; place++) {
        const takesRight = left === middle || (right < end && compare(source[left], source[right]) > 0);
        target[place] = takesRight ? source[right++] : source[left++];
      }
    }
    [source, target] = [target, source];
  }
  return source;
}

/** The indices below `count` that pass a test, in order. */
export function indicesWhere(count: number, passes: (index: number) => boolean): Int32Array {
  const indices = new Int32Array(count);
  let found = 0;
  for (let index = 0; index < count; index++) if (passes(index)) indices[found++] = index;
  return indices.subarray(0, found);
}
