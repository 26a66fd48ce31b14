// Custom operators keep their options in a FlexBuffer: a map that describes itself, and is read from its end.
import { indicesTo, invalidModel } from '@tensel/ops/internal';

// biome-ignore format: a line of numbers
enum Kind { int = 1, uint, float, map = 9, bool = 26 }

/** The numbers and truth values in the map. Others are left out. */
export function numbersInFlexMap(bytes: Uint8Array): Map<string, number> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const damaged = (): never => invalidModel('its options are damaged');
  const read = (place: number, width: number, kind = Kind.uint): number => {
    if (place < 0 || place + width > bytes.length) damaged();
    if (width === 8) return kind === Kind.float ? view.getFloat64(place, true) : Number(view.getBigInt64(place, true));
    if (width === 4 && kind === Kind.float) return view.getFloat32(place, true);
    if (kind === Kind.float || !(width === 1 || width === 2 || width === 4)) damaged();
    return view[`get${kind === Kind.int ? 'Int' : 'Uint'}${(8 * width) as 8 | 16 | 32}`](place, true);
  };
  // Offsets point backwards.
  const follow = (place: number, width: number): number => place - read(place, width);

  const [rootType, rootWidth] = [2, 1].map((back) => read(bytes.length - back, 1));
  if (rootType >> 2 !== Kind.map) damaged();
  const values = follow(bytes.length - 2 - rootWidth, rootWidth);
  const width = 1 << (rootType & 3);
  const [keys, keyWidth, count] = [
    follow(values - 3 * width, width),
    read(values - 2 * width, width),
    read(values - width, width),
  ];
  if (count > bytes.length) damaged();
  const entries = indicesTo(count).flatMap((index): [string, number][] => {
    const kind = read(values + count * width + index, 1) >> 2;
    if (![Kind.int, Kind.uint, Kind.float, Kind.bool].includes(kind)) return [];
    const start = follow(keys + index * keyWidth, keyWidth);
    if (start < 0) damaged();
    // No option that the reader knows has a longer name.
    const [key] = String.fromCharCode(...bytes.subarray(start, start + 64)).split('\0');
    return [[key, read(values + index * width, width, kind)]];
  });
  return new Map(entries);
}
