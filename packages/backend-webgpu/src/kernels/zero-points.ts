// The zero points of a product of bytes.
import { type ConvStep, type MatmulStep, spanOf, type View } from '@tensel/ir/internal';
import { vectorOf, type Width } from '../wgsl/access.ts';
import { repeat } from '../wgsl/shader.ts';
import type { Kernel } from './kernel.ts';

/** The one value of zero points that are constant and all equal. It needs no binding. */
export function knownValueOf(view: View): number | undefined {
  const [first, last] = spanOf(view);
  const values = view.storage.constant?.read().subarray(first, last + 1) as Int32Array | undefined;
  return values?.every((value) => value === values[0]) ? values[0] : undefined;
}

export function leftZeroCode(kernel: Kernel, { inputs: [, , view] }: ConvStep | MatmulStep): string {
  const known = knownValueOf(view);
  return known === undefined ? kernel.reader(view.storage)(kernel.int(view.offset)) : kernel.int(known);
}

/** Code for those of `width` columns from `column` on. Columns past the last one repeat it. */
export function rightZerosReader(
  kernel: Kernel,
  { inputs: [, , , view] }: ConvStep | MatmulStep,
  width: Width,
): (column: string) => string {
  const [known, type] = [knownValueOf(view), vectorOf('i32', width)];
  if (known !== undefined) return () => `${type}(${kernel.int(known)})`;
  const read = kernel.reader(view.storage);
  const [offset, step, last] = [view.offset, view.strides[0], view.shape[0] - 1].map((value) => kernel.int(value));
  return (column) =>
    `${type}(${repeat(width, (lane) => read(`${offset} + min(${column} + ${lane}, ${last}) * ${step}`), ',')})`;
}
