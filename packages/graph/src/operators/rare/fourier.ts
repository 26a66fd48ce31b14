// The discrete Fourier transform: one matrix product for the short frames of speech models, and an FFT for longer ones.

import { moveAxis, permute, sliceAxis } from '@tensel/ir/internal';
import { checkShape, formatShape, invalidInput, resolveAxis, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { padAxis } from '../joining.ts';
import { matmul } from '../matmul.ts';
import type { Implementations } from '../operator.ts';
import { expectFloat } from '../reduction.ts';
import { fft, floatConstant, needsConvolution } from './fft.ts';
import type { fourierSignatures, Transforming } from './signatures/fourier.ts';

/** Up to this many elements in its matrix, one product keeps up with an FFT's passes where vectors are wide. */
const largestBasisFor = (length: number): number => (needsConvolution(length) ? 2 ** 21 : 2 ** 19);

/** From `[...signals, samples, parts]`, which may lack samples at the end, to `resultSizes` for each signal. */
interface Transform {
  length: number;
  resultSizes: [samples: number, parts: number];
  inverse: boolean | undefined;
  /** What a sample is multiplied by. */
  scaleOf: (sample: number) => number;
}

function byProduct(plan: Lowering, x: TensorView, { length, resultSizes, inverse, scaleOf }: Transform): TensorView {
  const [taken, parts] = x.shape.slice(-2);
  const shape = [taken * parts, sizeOf(resultSizes)];
  const angles = new Float64Array(length).map((_, step) => ((inverse ? 2 : -2) * Math.PI * step) / length);
  const [cos, sin] = [Math.cos, Math.sin].map((wave) => angles.map(wave));
  // A complex product, by the part that goes in and the part that comes out.
  const factors = [
    [cos, sin],
    [sin.map((value) => -value), cos],
  ];
  const data = new Float64Array(sizeOf(shape));
  let next = 0;
  for (let from = 0; from < taken; from++) {
    const scale = scaleOf(from);
    for (const waves of factors.slice(0, parts)) {
      for (let to = 0; to < resultSizes[0]; to++) {
        for (let part = 0; part < resultSizes[1]; part++) data[next++] = scale * waves[part][(from * to) % length];
      }
    }
  }
  return matmul(plan, plan.reshape(x, [...x.shape.slice(0, -2), shape[0]]), floatConstant(plan, x.dtype, shape, data));
}

function byFft(plan: Lowering, x: TensorView, { length, resultSizes, inverse, scaleOf }: Transform): TensorView {
  const [taken, parts] = x.shape.slice(-2);
  const signals = plan.reshape(x, [sizeOf(x.shape.slice(0, -2)), taken, parts]);
  const scales = inverse && new Float64Array(taken).map((_, sample) => scaleOf(sample));
  const scaled = scales ? plan.map('mul', signals, floatConstant(plan, x.dtype, [taken, 1], scales)) : signals;
  const columns = padAxis(plan, permute(scaled, [2, 1, 0]), 1, 0, length - taken);
  const results = permute(fft(plan, columns, inverse ? 1 : -1), [2, 1, 0]);
  return sliceAxis(sliceAxis(results, 1, 0, resultSizes[0]), 2, 0, resultSizes[1]);
}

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
  const resultSizes: Transform['resultSizes'] = givesReal ? [length, 1] : [oneSided ? half : length, 2];
  const rows = moveAxis(sliceAxis(x, axis, 0, taken), axis, last - 1);
  const leading = rows.shape.slice(0, -2);
  checkShape([Math.max(1, sizeOf(leading)), length, 2], 4);

  const standsTwice = (sample: number): boolean => !!givesReal && sample > 0 && 2 * sample < length;
  const scaleOf = (sample: number): number => (inverse ? (standsTwice(sample) ? 2 : 1) / length : 1);
  const transform = Math.max(1, taken * parts) * sizeOf(resultSizes) <= largestBasisFor(length) ? byProduct : byFft;
  const results = transform(plan, rows, { length, resultSizes, inverse, scaleOf });
  return moveAxis(plan.reshape(results, [...leading, ...resultSizes]), last - 1, axis);
}

export const fourierOperators: Implementations<typeof fourierSignatures> = {
  fourier: { staticInputs: [1, 2], lower: fourier },
};
