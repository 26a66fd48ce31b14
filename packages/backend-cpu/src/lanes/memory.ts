// Lanes to and from storages of any format. Loads widen, and stores narrow.
import { type Format, formats, widthOf } from '@tensel/ir/internal';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Element, Int, Ints, Mask, Pointer, Term, VectorElement } from '../vector/code.ts';
import { F32_BYTES, load, loadVector } from '../vector/memory.ts';
import { i32, mask, offsetBy } from '../vector/operations.ts';
import { narrowToHalves, widenHalves } from './halves.ts';
import { floatsOf, isVectorType, joinLanes, type Lanes, laneOf, times, vectorFrom, vectorOf } from './lanes.ts';

/** The way from one lane's element to the next: none, the size of an element, or so many bytes. */
export type LaneStep = 'same' | 'next' | Term<'i32'>;

function elementOf(format: Format): Element {
  if (format === 'f16') return 'u16';
  if (format === 'u32') return 'i32';
  return format === 'u64' ? 'i64' : format;
}

function maskFor(fn: KernelBuilder, count: number): Mask | undefined {
  return count < fn.target.lanes ? mask.firstLanes(count) : undefined;
}

/** `stored` has the elements as `elementOf` loads them. */
function widened(fn: KernelBuilder, format: Format, count: number, stored: Term): Lanes {
  const vector = format === 'f16' ? widenHalves(fn, stored as Ints) : stored;
  return { type: formats[format].type, count, parts: [fn.let(vector)] };
}

/** The bytes that as many elements of a format take as there are float32 in `floatBytes`. It is not a wider one. */
export function bytesInFormat(floatBytes: Int, format: Format): Int {
  const shift = Math.log2(F32_BYTES / widthOf(format));
  return shift === 0 ? floatBytes : i32.shiftRightU(floatBytes, shift);
}

/** One element of a format whose type is i32. */
export function loadInteger(format: Format, address: Pointer): Term<'i32'> {
  return load(elementOf(format), address) as Term<'i32'>;
}

export function laneAddresses(format: Format, count: number, address: Pointer, step: LaneStep): Pointer[] {
  return times(count, (lane) =>
    step === 'same' ? address : offsetBy(address, lane, step === 'next' ? widthOf(format) : step),
  );
}

export function gatherLanes(fn: KernelBuilder, format: Format, addresses: readonly Pointer[]): Lanes {
  const { type } = formats[format];
  const values = addresses.map((address) => load(elementOf(format), address));
  return isVectorType(type) ? widened(fn, format, values.length, vectorFrom(values)) : joinLanes(fn, type, values);
}

export function loadLanes(fn: KernelBuilder, format: Format, count: number, address: Pointer, step: LaneStep): Lanes {
  if (!isVectorType(formats[format].type) || typeof step === 'object') {
    return gatherLanes(fn, format, laneAddresses(format, count, address, step));
  }
  const element = elementOf(format) as VectorElement;
  const isOneElement = step === 'same' || count === 1;
  const stored = isOneElement
    ? vectorFrom([load(element, address)])
    : loadVector(element, address, 0, maskFor(fn, count));
  return widened(fn, format, count, stored);
}

/** Writes the elements of the lanes that matter, and no other byte. */
export function storeLanes(fn: KernelBuilder, format: Format, value: Lanes, address: Pointer, step: LaneStep): void {
  const { count } = value;
  const element = elementOf(format);
  const stored: Lanes =
    format === 'f16' ? { type: 'i32', count, parts: [fn.let(narrowToHalves(fn, floatsOf(value)))] } : value;
  if (isVectorType(stored.type) && step === 'next') {
    fn.store(element, address, vectorOf(stored), 0, maskFor(fn, count));
    return;
  }
  for (const [lane, place] of laneAddresses(format, count, address, step).entries()) {
    fn.store(element, place, laneOf(stored, lane));
  }
}
