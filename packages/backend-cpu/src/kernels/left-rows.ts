// Rows of a product's left matrix, written to scratch memory as the words that `arithmetic.ts` describes.
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Pointer } from '../vector/code.ts';
import { F32_BYTES, loadVector } from '../vector/memory.ts';
import { constant } from '../vector/terms.ts';
import type { Kernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

export interface RowWriter {
  /** The next vector of a row. Without a source, it is padding. `offset` counts the source's bytes. */
  write(target: Pointer, targetOffset: number, source?: Pointer, offset?: number): void;
  /** Completes a row whose elements are written. */
  finish(row: Pointer, depth: Int, rowBytes: Int): void;
}

/** Of a kernel that writes `count` rows that lie `stride` bytes apart. */
export const ROW_PARAMETERS = {
  ...addresses('input', 'zeroPoint', 'target'),
  ...numbers('count', 'depth', 'stride', 'rowBytes'),
};

/** It is part of a kernel's specialisation, so its fields have to decide all that its methods do. */
export interface RowEncoding {
  /** Of an element before it is written, and after. */
  readonly sourceBytes: number;
  readonly targetBytes: number;
  /** Whether each row ends in the sum of its elements less their zero points. */
  readonly hasSum: boolean;
  rowBytes(depth: number): number;
  writer(fn: KernelBuilder, zeroPoint: Pointer): RowWriter;
  /** What writes the rows of a matrix, unless a product can read them where they lie. */
  kernelFor(depth: number): Kernel<typeof ROW_PARAMETERS> | undefined;
}

/** It reads no zero point. */
export const FLOAT_ROWS: RowEncoding = {
  sourceBytes: F32_BYTES,
  targetBytes: F32_BYTES,
  hasSum: false,
  rowBytes: (depth) => F32_BYTES * depth,
  writer: (fn) => ({
    write: (target, targetOffset, source, offset) =>
      fn.store('f32', target, source ? loadVector('f32', source, offset) : constant('f32x', 0), targetOffset),
    finish() {},
  }),
  kernelFor: () => undefined,
};
