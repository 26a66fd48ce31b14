// The left matrix of a product of bytes.
import type { Format } from '@tensel/ir/internal';
import { loadInteger } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Ints, Pointer, Term, VectorType } from '../vector/code.ts';
import { F32_BYTES, loadPairs, loadVector } from '../vector/memory.ts';
import { i32, i32x, offsetBy } from '../vector/operations.ts';
import { MAX_VECTOR_BYTES } from '../vector/target.ts';
import { constant } from '../vector/terms.ts';
import { flipSigns } from './arithmetic.ts';
import { defineKernel } from './kernel.ts';
import { ROW_PARAMETERS, type RowEncoding, type RowWriter } from './left-rows.ts';

/** Pairs have the zero point subtracted. Quads keep it, and are made unsigned. */
interface ByteRows extends Pick<RowEncoding, 'hasSum'> {
  readonly format: 'i8' | 'u8';
  readonly perWord: 2 | 4;
  readonly zeroPointFormat: Format;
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

const byteRowsKernel = defineKernel(
  'byteRows',
  (_encoding: RowEncoding) => ROW_PARAMETERS,
  (fn, { input, zeroPoint, target, count, depth, stride, rowBytes }, encoding) => {
    const { sourceBytes, targetBytes } = encoding;
    const { write, finish } = encoding.writer(fn, zeroPoint);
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

export function byteRows(rows: ByteRows): RowEncoding {
  const { format, perWord, hasSum } = rows;
  const targetBytes = F32_BYTES / perWord;
  const areReady = perWord === 4 && format === 'u8' && !hasSum;
  const encoding: RowEncoding = {
    ...rows,
    sourceBytes: 1,
    targetBytes,
    // The bytes are followed by a vector of zeros, and then by the word for their sum.
    rowBytes: (depth) => (Math.ceil((depth * targetBytes) / 16) + 1) * 16 + MAX_VECTOR_BYTES,
    writer: (fn, zeroPoint) => byteWriter(fn, rows, zeroPoint),
    kernelFor: (depth) => (areReady && depth % perWord === 0 ? undefined : byteRowsKernel(encoding)),
  };
  return encoding;
}
