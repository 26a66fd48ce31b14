// The operators that only passes write. They have no signatures, and are no part of `OperatorName`.

import { formatShape, invalidInput, wideTensor } from '@tensel/ops/internal';
import { evaluateOnce } from '../caches/evaluate.ts';
import { cachePrefixes } from '../caches/prefix.ts';
import { reserveCaches } from '../caches/reserve.ts';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { resolveSizes, type SizesAttributes } from '../shapes/sizes.ts';
import { appendInPlace, appendTokens } from './append.ts';
import { attend } from './attend.ts';
import type { Implementation } from './operator.ts';
import { rotateHalves } from './rope.ts';

function sizes(plan: Lowering, inputs: TensorView[], attributes: SizesAttributes): TensorView {
  const shapes = inputs.map(({ shape }) => shape);
  const values = resolveSizes(attributes, shapes);
  if (!values.every((value) => typeof value === 'number')) {
    invalidInput(`shapes ${shapes.map(formatShape).join(' and ')} do not fit each other`);
  }
  return plan.constant(wideTensor('int64', attributes.isScalar ? [] : [values.length], values));
}

export const internalOperators: Record<string, Implementation<never>> = {
  sizes: { lower: sizes },
  attend: { lower: attend },
  appendTokens: { staticInputs: [3], lower: appendTokens },
  appendInPlace: { lower: appendInPlace },
  rotateHalves: { lower: rotateHalves },
  evaluateOnce: { control: evaluateOnce, isBookkeeping: true },
  reserveCaches: { control: reserveCaches, isBookkeeping: true },
  cachePrefixes: { control: cachePrefixes, isBookkeeping: true, createsBuffers: true },
};
