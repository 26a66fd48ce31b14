// Rows of a product's left matrix, written to scratch memory as the words that `arithmetic.ts` describes.
import type { Format } from '@tensel/ir/internal';
import { loadInteger } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Ints, Pointer, Term, VectorType } from '../vector/code.ts';
import { F32_BYTES, loadPairs, loadVector } from '../vector/memory.ts';
import { i32, i32x, offsetBy } from '../vector/operations.ts';
import { MAX_VECTOR_BYTES } from '../vector/target.ts';
import { constant } from '../vector/terms.ts';
import { flipSigns } from './arithmetic.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

/** Pairs have the zero point subtracted. Quads keep it, and are made unsigned. */
export interface ByteRows {
  readonly format: 'i8' | 'u8';
  readonly perWord: 2 | 4;
  readonly zeroPointFormat: Format;
  /** Whether each row ends in the sum of its elements less their zero points. */
  readonly hasSum: boolean;
}

export type RowEncoding = 'f32' | ByteRows;

/** The bytes of an element before it is written, and after. */
export function elementBytes(encoding: RowEncoding): [source: number, target: number] {
  return encoding === 'f32' ? [F32_BYTES, F32_BYTES] : [1, F32_BYTES / encoding.perWord];
}

/** Bytes are followed by a vector of zeros, and then by the word for their sum. */
export function rowBytesOf(encoding: RowEncoding, depth: number): number {
  const bytes = depth * elementBytes(encoding)[1];
  return encoding === 'f32' ? bytes : (Math.ceil(bytes / 16) + 1) * 16 + MAX_VECTOR_BYTES;
}

export interface RowWriter {
  /** The next vector of a row. Without a source, it is padding. `offset` counts the source's bytes. */
  write(target: Pointer, targetOffset: number, source?: Pointer, offset?: number): void;
  /** Completes a row whose elements are written. */
  finish(row: Pointer, depth: Int, rowBytes: Int): void;
}

function floatWriter(fn: KernelBuilder): RowWriter {
  return {
    write: (target, targetOffset, source, offset) =>
      fn.store('f32', target, source ? loadVector('f32', source, offset) : constant('f32x', 0), targetOffset),
    finish() {},
  };
}

function byteWriter(
  fn: KernelBuilder,
  { format, perWord, zeroPointFormat, hasSum }: ByteRows,
  zeroPoint: Pointer,
): RowWriter {
  const isPairs = perWord === 2;
  const ones = isPairs ? 0x10001 : 0x1010101;
  const given = loadInteger(zeroPointFormat, zeroPoint);
  const zero = fn.let(isPairs ? i32.and(given, 0xffff) : i32.add(given, format === 'i8' ? 128 : 0), 'zeroPoint');
  const zeros = fn.let(i32x.splat(i32.mul(zero, ones)), 'zeroPoints');
  const padding: Term<VectorType> = isPairs ? constant('i32x', 0) : zeros;
  const convert = (source: Pointer, offset?: number): Ints => {
    if (isPairs) return i32x.subPairs(loadPairs(`${format}x2`, source, offset), zeros);
    const bytes = loadVector('i32', source, offset);
    return format === 'i8' ? flipSigns(bytes) : bytes;
  };
  return {
    write: (target, targetOffset, source, offset) =>
      fn.store('i32', target, source ? convert(source, offset) : padding, targetOffset),
    finish(row, depth, rowBytes) {
      const bytes = fn.let(i32.mul(depth, F32_BYTES / perWord), 'bytes');
      fn.store('i32', offsetBy(row, bytes), constant('i32x', 0));
      if (!hasSum) return;
      const sums = fn.let(constant('i32x', 0), 'sums');
      const dot = isPairs ? i32x.dotPairs : i32x.dotQuads;
      fn.for(0, bytes, fn.vectorBytes, (place) =>
        fn.set(sums, dot(loadVector('i32', offsetBy(row, place)), ones, sums)),
      );
      const sum = i32x.reduceAdd(sums);
      fn.store('i32', offsetBy(row, i32.sub(rowBytes, F32_BYTES)), isPairs ? sum : i32.sub(sum, i32.mul(zero, depth)));
    },
  };
}

/** Floats read nothing at `zeroPoint`. */
export function rowWriter(fn: KernelBuilder, encoding: RowEncoding, zeroPoint: Pointer): RowWriter {
  return encoding === 'f32' ? floatWriter(fn) : byteWriter(fn, encoding, zeroPoint);
}

const PARAMETERS = { ...addresses('input', 'zeroPoint', 'target'), ...numbers('count', 'depth', 'stride', 'rowBytes') };

/** Writes `count` rows that lie `stride` bytes apart. */
export const leftRowsKernel = defineKernel(
  'leftRows',
  (_encoding: RowEncoding) => PARAMETERS,
  (fn, { input, zeroPoint, target, count, depth, stride, rowBytes }, encoding) => {
    const [sourceBytes, targetBytes] = elementBytes(encoding);
    const { write, finish } = rowWriter(fn, encoding, zeroPoint);
    fn.for(0, count, 1, () => {
      fn.for(0, depth, fn.vectorBytes / targetBytes, (index) =>
        write(offsetBy(target, index, targetBytes), 0, offsetBy(input, index, sourceBytes)),
      );
      finish(target, depth, rowBytes);
      fn.advance(input, stride);
      fn.advance(target, rowBytes);
    });
  },
);
