import { type Constant, createConstant, isNarrow, widenElements } from '@tensel/ir/internal';
import { type DType, type Shape, scalarTypes, type WideArray, type WideTensor, wideTensor } from '@tensel/ops/internal';
import type { Ref } from './graph.ts';

/** A constant that is narrow or quantised. `Ref.constant` shows wide data, which is made only for whoever asks. */
class CompactTensor implements WideTensor {
  constructor(
    readonly dtype: DType,
    readonly shape: Shape,
    readonly stored: Constant,
  ) {}

  get data(): WideArray {
    return widenElements(this.stored.read(), this.stored.format);
  }
}

export function constantRef(dtype: DType, shape: Shape, stored: Constant): Ref {
  const constant =
    isNarrow(stored.format) || stored.quantization
      ? new CompactTensor(dtype, shape, stored)
      : { dtype, shape, data: stored.read() as WideArray };
  return { dtype, constant };
}

export function isCompact(tensor: WideTensor): boolean {
  return tensor instanceof CompactTensor;
}

/** The elements of a ref's constant as they lie in memory. */
export function storedForm(tensor: WideTensor): Constant {
  return tensor instanceof CompactTensor ? tensor.stored : createConstant(scalarTypes[tensor.dtype], tensor.data);
}

export function scalarConstant(dtype: DType, value: number): Ref {
  return { dtype, constant: wideTensor(dtype, [], [value]) };
}

export function integerConstant(shape: Shape, values: readonly number[]): Ref {
  return { dtype: 'int64', constant: wideTensor('int64', shape, values) };
}
