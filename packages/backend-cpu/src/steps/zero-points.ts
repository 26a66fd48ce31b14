import type { View } from '@tensel/ir/internal';

/** The zero points of a vector, or the only one, if they are constant. */
export function knownZeroPoints({ storage, shape, strides, offset }: View): number[] | undefined {
  const data = storage.constant?.read() as Int32Array | undefined;
  return (
    data && Array.from({ length: strides[0] ? shape[0] : 1 }, (_, index) => data[offset + index * (strides[0] ?? 0)])
  );
}
