// The discrete Fourier transform as a matrix product, which suits the short frames of speech models.

import { moveAxis, sliceAxis } from '@tensel/ir/internal';
import { checkShape, formatShape, invalidInput, resolveAxis } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { matmul } from '../matmul.ts';
import type { Implementations } from '../operator.ts';
import { expectFloat } from '../reduction.ts';
import type { fourierSignatures, Transforming } from './signatures/fourier.ts';

function fourier(
  plan: Lowering,
  [x, givenAxis, givenLength]: TensorView[],
  { inverse, oneSided }: Transforming,
): TensorView {
  expectFloat(x);
  const last = x.shape.length - 1;
  const axis = resolveAxis(plan.number(givenAxis), last + 1);
  const parts = x.shape[last];
  const givesReal = inverse && oneSided;
  const length = givenLength ? plan.number(givenLength) : givesReal ? 2 * (x.shape[axis] - 1) : x.shape[axis];
  if (axis === last || parts < 1 || parts > 2 || length < 1) {
    invalidInput(`shape ${formatShape(x.shape)} has no transform of length ${length} along axis ${axis}`);
  }
  const half = Math.floor(length / 2) + 1;
  const taken = Math.min(x.shape[axis], givesReal ? half : length);
  const resultSizes = givesReal ? [length, 1] : [oneSided ? half : length, 2];
  const shape = [taken * parts, resultSizes[0] * resultSizes[1]];
  checkShape(shape, 8);

  const angles = new Float64Array(length).map((_, step) => ((inverse ? 2 : -2) * Math.PI * step) / length);
  const [cos, sin] = [Math.cos, Math.sin].map((wave) => angles.map(wave));
  // A complex product, by the part that goes in and the part that comes out.
  const factors = [
    [cos, sin],
    [sin.map((value) => -value), cos],
  ];
  const data = new Float64Array(shape[0] * shape[1]);
  let next = 0;
  for (let from = 0; from < taken; from++) {
    const standsTwice = givesReal && from > 0 && 2 * from < length;
    const scale = inverse ? (standsTwice ? 2 : 1) / length : 1;
    for (const waves of factors.slice(0, parts)) {
      for (let to = 0; to < resultSizes[0]; to++) {
        for (let part = 0; part < resultSizes[1]; part++) data[next++] = scale * waves[part][(from * to) % length];
      }
    }
  }
  const basis = plan.constant({ dtype: x.dtype, shape, data: x.dtype === 'float64' ? data : new Float32Array(data) });
  const rows = moveAxis(sliceAxis(x, axis, 0, taken), axis, last - 1);
  const leading = rows.shape.slice(0, -2);
  const product = matmul(plan, plan.reshape(rows, [...leading, shape[0]]), basis);
  return moveAxis(plan.reshape(product, [...leading, ...resultSizes]), last - 1, axis);
}

export const fourierOperators: Implementations<typeof fourierSignatures> = {
  fourier: { staticInputs: [1, 2], lower: fourier },
};
