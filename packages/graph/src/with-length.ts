import { copyElements, createStorage, denseView, dtypeFormats, rearrange, type View } from '@tensel/ir/internal';
import { arrayTypes, checkShape, type Shape, sizeOf } from '@tensel/ops/internal';
import { RunTensor } from './run-tensor.ts';

/** Cut or padded at the ends of these axes, on the host. `fill` is an element in the dtype's own format. */
export async function withLength(
  tensor: RunTensor,
  axes: readonly number[],
  length: number,
  { fill, signal }: { fill?: number; signal?: AbortSignal } = {},
): Promise<RunTensor> {
  if (axes.length === 0) return tensor;
  const { dtype, shape: own, data: source } = await tensor.read(signal);
  const shape = own.map((size, axis) => (axes.includes(axis) ? length : size));
  checkShape(shape, 4);
  const common = own.map((size, axis) => Math.min(size, shape[axis]));
  const cornerOf = (whole: Shape): View =>
    rearrange(denseView(createStorage(dtypeFormats[dtype], sizeOf(whole)), whole), common);
  const data = new arrayTypes[dtype](sizeOf(shape));
  if (fill) data.fill(fill as never);
  if (sizeOf(common) > 0) copyElements(source, cornerOf(own), data, cornerOf(shape));
  return new RunTensor(dtype, shape, data);
}
