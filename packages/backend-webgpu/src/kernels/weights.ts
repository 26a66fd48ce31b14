import {
  type Constant,
  copyElements,
  createStorage,
  createView,
  formats,
  layoutKey,
  rearrange,
  type Storage,
  sliceAxis,
  type View,
} from '@tensel/ir/internal';
import { denseStrides, type Shape, sizeOf, type TensorData } from '@tensel/ops/internal';

/** Constant weights in the order that a kernel reads them. A model packs each `source` and `key` once. */
export interface PackedStorage extends Storage {
  readonly source: Constant;
  readonly key: string;
  /** Takes `source`. Float32 elements may stand for halves. It yields wherever its caller may pause. */
  pack(source: Constant): Generator<void, TensorData>;
}

export const isPacked = (storage: Storage): storage is PackedStorage => 'pack' in storage;

/** Elements that are copied in about a millisecond. */
const PIECE_LENGTH = 2 ** 18;

/** Halves the longest axis until the pieces are short. */
export function* copyInPieces(from: TensorData, source: View, to: TensorData, target: View): Generator<void> {
  const { shape } = source;
  if (sizeOf(shape) <= PIECE_LENGTH) {
    copyElements(from, source, to, target);
    yield;
    return;
  }
  const axis = shape.indexOf(Math.max(...shape));
  const half = Math.floor(shape[axis] / 2);
  for (const [start, count] of [
    [0, half],
    [half, shape[axis] - half],
  ]) {
    yield* copyInPieces(from, sliceAxis(source, axis, start, count), to, sliceAxis(target, axis, start, count));
  }
}

/** The view with each repeated matrix once, and the dense layout that has its last two axes padded to `matrix`. */
export function distinctMatrices(view: View, matrix: Shape): { distinct: View; shape: Shape; strides: number[] } {
  const outer = view.shape.slice(0, -2).map((size, axis) => (view.strides[axis] === 0 ? 1 : size));
  const shape = [...outer, ...matrix];
  const strides = denseStrides(shape).map((stride, axis) => (outer[axis] === 1 ? 0 : stride));
  return { distinct: rearrange(view, [...outer, ...view.shape.slice(-2)]), shape, strides };
}

/** A constant view made dense, with its last two axes padded with zeros to `matrix`. Repeated matrices stand once. */
export function packWeights(view: View, matrix: Shape, usesHalves: boolean): View {
  const source = view.storage.constant as Constant;
  const { distinct, shape, strides } = distinctMatrices(view, matrix);
  const storage: PackedStorage = {
    ...createStorage(usesHalves && source.format === 'f32' ? 'f16' : source.format, sizeOf(shape)),
    source,
    key: `${layoutKey(distinct)} ${matrix}`,
    *pack(constant) {
      const packed = new formats[constant.format].array(storage.length);
      yield* copyInPieces(constant.read(), distinct, packed, createView(storage, distinct.shape, strides, 0));
      return packed;
    },
  };
  return createView(storage, [...view.shape.slice(0, -2), ...matrix], strides, 0);
}
