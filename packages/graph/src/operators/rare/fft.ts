// The fast Fourier transform in Stockham's order, with matrix products for butterflies. Signals are the columns of
// `[parts, length, columns]`, whose parts are the real and, if there is one, the imaginary.

import { permute, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { call, checkShape, type DType, type Shape, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { padAxis } from '../joining.ts';
import { matmul } from '../matmul.ts';

/** The sign of the exponent: -1 for the forward transform. */
export type Direction = 1 | -1;

/** Small factors are joined up to this radix, since a product costs less than the pass over memory that it saves. */
const WIDEST_RADIX = 32;
/** A larger prime factor becomes a convolution. */
const LARGEST_PRIME_RADIX = 256;

export function floatConstant(plan: Lowering, dtype: DType, shape: Shape, data: Float64Array): TensorView {
  return plan.constant({ dtype, shape, data: dtype === 'float64' ? data : new Float32Array(data) });
}

/** `[2, ...shape]`: the points on the unit circle that lie so many `period`ths of the way round. */
function phasors(
  plan: Lowering,
  dtype: DType,
  shape: Shape,
  period: number,
  stepsAt: (index: number) => number,
): TensorView {
  checkShape([2, ...shape], 8);
  const count = sizeOf(shape);
  const data = new Float64Array(2 * count);
  for (let index = 0; index < count; index++) {
    const angle = (2 * Math.PI * (stepsAt(index) % period)) / period;
    data[index] = Math.cos(angle);
    data[count + index] = Math.sin(angle);
  }
  return floatConstant(plan, dtype, [2, ...shape], data);
}

/** The complex product, with broadcasting. */
function times(plan: Lowering, z: TensorView, factors: TensorView): TensorView {
  if (z.shape[0] === 1) return plan.map('mul', z, factors);
  const signs = plan.reshape(
    plan.vector(z.dtype, [-1, 1]),
    z.shape.map((_, axis) => (axis === 0 ? 2 : 1)),
  );
  const imaginary = plan.map('mul', sliceAxis(factors, 0, 1, 1), signs);
  return plan.compute(z.dtype, [z, sliceAxis(factors, 0, 0, 1), reverseAxis(z, 0), imaginary], (a, b, c, d) =>
    call('add', call('mul', a, b), call('mul', c, d)),
  );
}

/** From the largest down. */
function primeFactorsOf(length: number): number[] {
  const factors: number[] = [];
  let rest = length;
  for (let factor = 2; factor * factor <= rest; factor++) {
    for (; rest % factor === 0; rest /= factor) factors.unshift(factor);
  }
  return rest > 1 ? [rest, ...factors] : factors;
}

/** Such a length takes about four times as long as its neighbours. */
export const needsConvolution = (length: number): boolean => primeFactorsOf(length)[0] > LARGEST_PRIME_RADIX;

/** As few radices as will do, and of about one size. */
function radicesOf(length: number): number[] {
  const primes = primeFactorsOf(length);
  for (let count = 1; ; count++) {
    const radices = new Array<number>(count).fill(1);
    for (const prime of primes) radices[radices.indexOf(Math.min(...radices))] *= prime;
    if (radices.every((radix) => radix <= WIDEST_RADIX || primes.includes(radix))) return radices;
  }
}

/** The transform by its definition. */
function butterflies(plan: Lowering, z: TensorView, direction: Direction): TensorView {
  const [parts, radix, columns] = z.shape;
  // An imaginary part is a quarter of the way round from a real one.
  const stepsAt = (index: number): number => {
    const [bin, column] = [Math.floor(index / (parts * radix)), index % (parts * radix)];
    return 4 * direction * bin * column + (column < radix ? 0 : radix);
  };
  const basis = phasors(plan, z.dtype, [radix, parts * radix], 4 * radix, stepsAt);
  const sums = matmul(plan, plan.reshape(basis, [2 * radix, parts * radix]), plan.denseAs(z, [parts * radix, columns]));
  return plan.reshape(sums, [2, radix, columns]);
}

/** The least length from `least` on that has no prime factor above 5. */
function smoothLength(least: number): number {
  let best = Infinity;
  for (let fives = 1; fives < 2 * least; fives *= 5) {
    for (let odd = fives; odd < 2 * least; odd *= 3) {
      best = Math.min(best, odd * 2 ** Math.max(0, Math.ceil(Math.log2(least / odd))));
    }
  }
  return best;
}

/** Bluestein's algorithm: between two chirps the transform is a convolution, which may be padded to any length. */
function byConvolution(plan: Lowering, z: TensorView, direction: Direction): TensorView {
  const length = z.shape[1];
  const padded = smoothLength(2 * length - 1);
  const chirp = phasors(plan, z.dtype, [length, 1], 2 * length, (index) => direction * index ** 2);
  const taps = phasors(
    plan,
    z.dtype,
    [2 * length - 1, 1],
    2 * length,
    (index) => -direction * (index - length + 1) ** 2,
  );
  const filter = fft(plan, padAxis(plan, taps, 1, 0, padded - taps.shape[1]), -1);
  const spectrum = fft(plan, padAxis(plan, times(plan, z, chirp), 1, 0, padded - length), -1);
  const scaled = plan.map('div', filter, plan.filled(z.dtype, [], padded));
  const convolved = fft(plan, times(plan, spectrum, scaled), 1);
  return times(plan, sliceAxis(convolved, 1, length - 1, length), chirp);
}

/** Gives `[2, length, columns]`, unscaled in both directions. */
export function fft(plan: Lowering, signals: TensorView, direction: Direction): TensorView {
  const [, length, columns] = signals.shape;
  // Each stage moves one factor from the second axis, which counts samples, to the front of the third, which counts bins.
  const spectra = radicesOf(length).reduce((z, radix) => {
    const [parts, size, inner] = z.shape;
    const rest = size / radix;
    const transform = needsConvolution(radix) ? byConvolution : butterflies;
    const sums = transform(plan, plan.denseAs(z, [parts, radix, rest * inner]), direction);
    if (rest === 1) return sums;
    const stepsAt = (index: number): number => direction * Math.floor(index / rest) * (index % rest);
    const twiddles = phasors(plan, z.dtype, [radix, rest, 1], size, stepsAt);
    const turned = times(plan, plan.reshape(sums, [2, radix, rest, inner]), twiddles);
    return plan.denseAs(permute(turned, [0, 2, 1, 3]), [2, rest, radix * inner]);
  }, signals);
  return plan.reshape(spectra, [2, length, columns]);
}
