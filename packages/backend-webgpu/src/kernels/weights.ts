import { type Constant, createStorage, type Storage, type View } from '@tensel/ir/internal';
import { denseStrides, type Shape, sizeOf } from '@tensel/ops/internal';
import type { Kernel } from './kernel.ts';

/** Constant weights in the order that a kernel reads them. A model packs each `source` and `key` once. */
export interface PackedStorage extends Storage {
  readonly source: Constant;
  readonly key: string;
  pack(): Float32Array;
}

/** Columns copied together, so that both arrays are walked within the cache. */
const BLOCK = 16;

function copyInto(target: Float32Array, targetStrides: number[], source: Float32Array, view: View): void {
  const { shape, strides } = view;
  const [rows, columns] = shape.slice(-2);
  const [rowStep, columnStep] = strides.slice(-2);
  const targetRowStep = targetStrides[shape.length - 2];
  const copyMatrix = (to: number, from: number): void => {
    for (let first = 0; first < columns; first += BLOCK) {
      const end = Math.min(columns, first + BLOCK);
      for (let row = 0; row < rows; row++) {
        for (let column = first; column < end; column++) {
          target[to + row * targetRowStep + column] = source[from + row * rowStep + column * columnStep];
        }
      }
    }
  };
  const visit = (axis: number, to: number, from: number): void => {
    if (axis === shape.length - 2) copyMatrix(to, from);
    else
      for (let at = 0; at < shape[axis]; at++)
        visit(axis + 1, to + at * targetStrides[axis], from + at * strides[axis]);
  };
  visit(0, 0, view.offset);
}

/** A constant view made dense, with its last two axes padded with zeros to `matrix`. Repeated matrices stand once. */
export function packWeights({ context }: Kernel, view: View, matrix: Shape): View {
  const source = view.storage.constant as Constant;
  const outer = view.shape.slice(0, -2).map((size, axis) => (view.strides[axis] === 0 ? 1 : size));
  const shape = [...outer, ...matrix];
  const strides = denseStrides(shape).map((stride, axis) => (outer[axis] === 1 ? 0 : stride));
  const distinct = { ...view, shape: [...outer, ...view.shape.slice(-2)] };
  const storage: PackedStorage = {
    ...createStorage(view.storage.type, sizeOf(shape)),
    source,
    key: `${distinct.shape} ${view.strides} ${view.offset} ${matrix}`,
    pack() {
      const packed = new Float32Array(storage.length);
      copyInto(packed, strides, source.read() as Float32Array, distinct);
      return packed;
    },
  };
  if (context.usesHalves) context.halves.add(storage);
  return { storage, shape: [...view.shape.slice(0, -2), ...matrix], strides, offset: 0 };
}
