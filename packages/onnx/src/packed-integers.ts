import type { Reading } from '@tensel/graph/internal';

function unpackRange(
  bytes: Uint8Array,
  bits: number,
  values: Int8Array | Uint8Array,
  start: number,
  end: number,
): void {
  const isSigned = values instanceof Int8Array;
  for (let index = start; index < end; index++) {
    const topmost = bytes[(index * bits) >>> 3] << (32 - bits - ((index * bits) & 7));
    values[index] = isSigned ? topmost >> (32 - bits) : topmost >>> (32 - bits);
  }
}

/** Fills `values` with integers of 2, 4 or 8 bits, the first in the lowest bits. The work is deferred. */
export function unpackLater(
  reading: Pick<Reading, 'defer'>,
  bytes: Uint8Array,
  bits: number,
  values: Int8Array | Uint8Array,
): void {
  reading.defer(values.length, (start, end) => unpackRange(bytes, bits, values, start, end));
}
