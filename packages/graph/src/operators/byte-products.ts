// Products of 8-bit integers less their zero points, with exact int32 results.
import { formatShape, invalidInput, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { type Convolving, conv } from './conv.ts';
import { factorsOf, type Multiplying, matmul, type ZeroPoints } from './matmul.ts';

type Product<Attributes> = (plan: Lowering, inputs: TensorView[], attributes: Attributes) => TensorView;

function zeroPointsOf(plan: Lowering, [a, b, aZero, bZero]: TensorView[], columns: number): ZeroPoints {
  const count = bZero ? sizeOf(bZero.shape) : 1;
  if (count !== 1 && count !== columns) {
    invalidInput(`zero points of shape ${formatShape(bZero.shape)} do not fit shape ${formatShape(b.shape)}`);
  }
  return [
    aZero ? plan.reshape(aZero, []) : plan.filled(a.dtype, [], 0),
    bZero ? plan.reshape(bZero, [count]) : plan.filled(b.dtype, [1], 0),
  ];
}

/** Inputs: the factors, and optionally their zero points. The second factor may have one for each column. */
export const byteMatmul: Product<Multiplying> = (plan, inputs, attributes) => {
  const [a, b] = factorsOf(inputs, attributes);
  const columns = b.shape.length < 2 ? 1 : (b.shape.at(-1) as number);
  return matmul(plan, plan.narrow(a), plan.narrow(b), zeroPointsOf(plan, inputs, columns));
};

export const byteConv: Product<Convolving> = (plan, inputs, attributes) => {
  const [x, weights] = inputs;
  return conv(plan, [plan.narrow(x), plan.narrow(weights)], attributes, zeroPointsOf(plan, inputs, weights.shape[0]));
};

/** For floats that hold whole numbers from -255 to 255. Each is the difference of two bytes, which makes four products. */
function ofWholeNumbers<Attributes>(multiply: Product<Attributes>): Product<Attributes> {
  return (plan, [a, b], attributes) => {
    const partsOf = (value: TensorView): TensorView[] =>
      [value, plan.map('neg', value)].map((part) => plan.narrow(plan.cast(plan.map('max', part, 0), 'uint8')));
    const rights = partsOf(b);
    const [plus, minus] = partsOf(a).map((left) =>
      plan.map('sub', ...rights.map((right) => multiply(plan, [left, right], attributes))),
    );
    return plan.map('sub', plus, minus);
  };
}

export const integerMatmul = ofWholeNumbers(byteMatmul);
export const integerConv = ofWholeNumbers(byteConv);
