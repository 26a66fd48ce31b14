// The operators that only passes write. They have no signatures, and are no part of `OperatorName`.

import { copyStep, rearrange } from '@tensel/ir/internal';
import { formatShape, invalidInput, sameShape, sizeOf, wideTensor } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { resolveSizes, type SizesAttributes } from '../shapes/sizes.ts';
import { appendInPlace, appendTokens } from './append.ts';
import { attend } from './attend.ts';
import { byteConv, byteMatmul } from './byte-products.ts';
import type { Implementation } from './operator.ts';
import { roundToLevels } from './quantized.ts';
import { rotateHalves } from './rope.ts';

function sizes(plan: Lowering, inputs: TensorView[], attributes: SizesAttributes): TensorView {
  const shapes = inputs.map(({ shape }) => shape);
  const values = resolveSizes(attributes, shapes);
  if (!values.every((value) => typeof value === 'number')) {
    invalidInput(`shapes ${shapes.map(formatShape).join(' and ')} do not fit each other`);
  }
  return plan.constant(wideTensor('int64', attributes.isScalar ? [] : [values.length], values));
}

/** The first tensor, with the second in the place of its first elements along every axis. */
function assignCorner(plan: Lowering, [x, given]: TensorView[]): TensorView {
  const updates = plan.cast(given, x.dtype);
  if (sameShape(updates.shape, x.shape)) return updates;
  if (sizeOf(updates.shape) === 0) return x;
  if (updates.shape.length !== x.shape.length || updates.shape.some((size, axis) => size > x.shape[axis])) {
    invalidInput(`updates of shape ${formatShape(updates.shape)} do not fit into shape ${formatShape(x.shape)}`);
  }
  const result = plan.allocate(x.dtype, x.shape);
  plan.emit(copyStep(x, result), copyStep(updates, rearrange(result, updates.shape)));
  return result;
}

export const internalOperators: Record<string, Implementation<never>> = {
  sizes: { lower: sizes },
  assignCorner: { lower: assignCorner },
  byteConv: { lower: byteConv },
  byteMatmul: { lower: byteMatmul },
  roundToLevels: { lower: roundToLevels },
  attend: { lower: attend },
  appendTokens: { staticInputs: [2, 3], lower: appendTokens },
  appendInPlace: { lower: appendInPlace },
  rotateHalves: { lower: rotateHalves },
};
