// How a tensor's integers stand for real values: `value = (level - zeroPoint) * scale`.
import type { GraphBuilder, Ref } from '@tensel/graph';
import type { NodeBuilder } from '@tensel/graph/internal';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { type DType, invalidModel, narrow, quote, rangeOf, unsupported, wideTensor } from '@tensel/ops/internal';
import type { StoredTensor } from './file.ts';
import { Blockwise, Quantization, Tensor } from './slots.ts';

const BLOCKWISE = 2;

/** A scale and zero point for all levels, for each index along an axis, or for each block along it. */
export interface Grid {
  readonly scales: Ref;
  readonly zeroPoints?: Ref;
  readonly axis: number;
  readonly blockSize?: number;
}

/** Float tensors may have the table too, for the ranges that training saw. */
function tableOf({ table, type }: StoredTensor): Table | undefined {
  return type.includes('int') ? table.table(Tensor.quantization) : undefined;
}

/** A lone scale of 0 means that the integers are just that. */
function scalesOf(tensor: StoredTensor): Float32Array | undefined {
  const scales = tableOf(tensor)?.floats(Quantization.scales);
  return scales && (scales.length > 1 || scales[0]) ? scales : undefined;
}

/** Those of a tensor that has one of each. */
export function scaleAndZeroPointOf(tensor: StoredTensor): { scale: number; zeroPoint: number } | undefined {
  const scales = scalesOf(tensor);
  if (scales?.length !== 1) return undefined;
  return { scale: scales[0], zeroPoint: tableOf(tensor)?.longs(Quantization.zeroPoints)?.[0] ?? 0 };
}

/** `dtype` is that of the levels in the graph. Blocks keep their scales in other tensors, which `refAt` gives. */
export function gridOf(
  builder: GraphBuilder,
  tensor: StoredTensor,
  dtype: DType,
  refAt: (index: number) => Ref,
): Grid | undefined {
  const table = tableOf(tensor);
  const details = table?.table(Quantization.details);
  if (details) {
    if (table?.byte(Quantization.detailsTag) !== BLOCKWISE) unsupported('quantisation along several axes, or custom');
    const zeroPoints = details.int(Blockwise.zeroPoints);
    return {
      scales: refAt(details.int(Blockwise.scales)),
      zeroPoints: zeroPoints < 0 ? undefined : refAt(zeroPoints),
      axis: tensor.shape.length - 1,
      blockSize: details.int(Blockwise.blockSize),
    };
  }
  const scales = scalesOf(tensor);
  if (!table || !scales) return undefined;
  const zeros = table.longs(Quantization.zeroPoints) ?? [];
  const [lowest, highest] = rangeOf(dtype);
  if (zeros.some((zero) => zero < lowest || zero > highest)) {
    invalidModel(`a zero point of ${quote(tensor.name)} does not fit ${dtype}`);
  }
  const shapeOf = ({ length }: ArrayLike<number>): number[] => (length === 1 ? [] : [length]);
  return {
    scales: builder.constant({ dtype: 'float32', shape: shapeOf(scales), data: scales }),
    zeroPoints: zeros.some((zero) => zero !== 0)
      ? builder.constant(narrow(wideTensor(dtype, shapeOf(zeros), zeros)))
      : undefined,
    // Converters have given a bias the axis of its weights.
    axis: tensor.shape.length > 1 ? table.int(Quantization.axis) : 0,
  };
}

export function dequantize(node: NodeBuilder, levels: Ref, { scales, zeroPoints, axis, blockSize }: Grid): Ref {
  return node.apply('dequantize', [levels, scales, zeroPoints], { axis, blockSize });
}

export function quantize(node: NodeBuilder, x: Ref, { scales, zeroPoints, axis }: Grid, dtype: DType): Ref {
  return node.apply('quantize', [node.cast(x, 'float32'), scales, zeroPoints], { axis, dtype });
}
