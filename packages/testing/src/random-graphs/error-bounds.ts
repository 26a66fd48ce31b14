// How far two correct backends may differ. They may add in any order, fuse, and round a float16 result or not.
// Each bound follows from the operands' bounds and sizes. It is 0 wherever no rounding can happen, and infinite where
// a rounding could tip a discontinuous operator: the generator drops such nodes.
import { isFloat } from '@tensel/ops/internal';
import type { DType, Tensor } from 'tensel';
import { largestOf } from '../compare.ts';
import type { Operation } from './program.ts';
import { numbersOf } from './tensors.ts';

/** A tensor as the oracle gives it, and how far from it each element of another backend's may lie. */
export interface Estimate {
  readonly tensor: Tensor;
  readonly error: number;
}

/** What the bounds need to know of a tensor. */
interface Summary {
  readonly shape: readonly number[];
  readonly count: number;
  readonly error: number;
  readonly largest: number;
  /** A power of two that divides every element, or 0. */
  readonly grid: number;
}

/** What an operator does to errors. */
interface Propagation {
  /** The error that the operands pass on. */
  readonly inherited: number;
  /** The size of the values that are rounded on the way. */
  readonly rounded: number;
  /** For sums of products: every partial sum is a multiple of `grid`, and at most `peak`. */
  readonly partialSums?: { grid: number; peak: number };
}

/** Past this, float16 overflows. */
const LARGEST_FLOAT = 60_000;
const FINEST_GRID = 2 ** -12;

const namesIn = (list: string): ReadonlySet<string> => new Set(list.split(' '));

/** Each element of the result is one of the operands', but for its sign. */
const SELECTING = namesIn(
  'identity reshape flatten squeeze unsqueeze transpose slice expand tile concat split pad gather gatherElements ' +
    'gatherND scatterElements scatterND where min max clip relu abs neg maxPool reduce globalPool range',
);
const DISCONTINUOUS = namesIn('floor roundEven sign topK');

/** A bound on the slope of each smooth operator, with the parameters that the recipes give it. */
const SLOPES: Record<string, number> = {
  averagePool: 1,
  batchNorm: 2,
  erf: 1.2,
  gelu: 1.2,
  groupNorm: 4,
  gru: 8,
  hardSwish: 1.5,
  layerNorm: 4,
  lstm: 8,
  resize: 1,
  rnn: 8,
  sigmoid: 0.25,
  silu: 1.2,
  softmax: 2,
  softplus: 1,
  softsign: 1,
  tanh: 1,
};

/** A few units in the last place, or for float16 one. Backends may compute float64's functions no better than this. */
const precisionOf = (dtype: DType): number => (dtype === 'float16' ? 2 ** -10 : 2 ** -19);

function summaryOf({ tensor, error }: Estimate): Summary {
  const values = numbersOf(tensor);
  let grid = 1;
  for (const value of values) {
    while (grid > 0 && !Number.isInteger(value / grid)) grid = grid > FINEST_GRID ? grid / 2 : 0;
  }
  return { shape: tensor.shape, count: values.length, error, largest: largestOf(values), grid };
}

function sumOf(terms: number, addends: readonly Summary[]): Propagation {
  const peak = terms * Math.max(...addends.map(({ largest }) => largest));
  return {
    inherited: terms * Math.max(...addends.map(({ error }) => error)),
    rounded: peak,
    partialSums: { grid: Math.min(...addends.map(({ grid }) => grid)), peak },
  };
}

/** Signs are random, so errors grow with the root of the count of terms. */
function productsOf(terms: number, [a, b, bias]: readonly Summary[]): Propagation {
  const product = a.largest * b.largest;
  return {
    inherited: Math.sqrt(terms) * (a.error * b.largest + b.error * (a.largest + a.error)) + (bias?.error ?? 0),
    rounded: Math.sqrt(terms) * product + (bias?.largest ?? 0),
    partialSums: { grid: Math.min(a.grid * b.grid, bias?.grid ?? 1), peak: terms * product + (bias?.largest ?? 0) },
  };
}

function propagationOf({ operator, attributes }: Operation, operands: Summary[], result: Summary): Propagation {
  const [first, second, third] = operands;
  const inherited = Math.max(0, ...operands.map(({ error }) => error));
  if (operator === 'add' || operator === 'sub') return sumOf(2, operands);
  if (operator === 'mul') return productsOf(1, operands);
  if (operator === 'dequantize') {
    // A level lies at most 255 from its zero point, and a pass may scale the two apart.
    const peak = Math.max(result.largest, 255 * second.largest);
    return { inherited, rounded: peak, partialSums: { grid: second.grid, peak } };
  }
  if (operator === 'prelu') return productsOf(1, [first, { ...second, largest: Math.max(1, second.largest) }]);
  if (operator === 'matmul') return productsOf(first.shape.at(attributes.transposeA ? -2 : -1) as number, operands);
  if (operator === 'conv' || operator === 'convTranspose') {
    const products = productsOf(second.count / second.shape[operator === 'conv' ? 0 : 1], operands);
    // Winograd's transforms round even what plain sums would not.
    return second.shape.slice(2).includes(3) ? { ...products, partialSums: undefined } : products;
  }
  if (attributes.operation === 'sum') {
    if (operator.startsWith('scatter')) return sumOf(1 + second.count, [first, third]);
    const terms = operator === 'scan' ? Math.max(...first.shape) : first.count / Math.max(1, result.count);
    return sumOf(terms, [first]);
  }
  if (attributes.operation === 'mean') return { inherited, rounded: 2 * first.largest };
  // A cast rounds one way only, but may take two close values further apart.
  if (operator === 'cast') return { inherited, rounded: inherited > 0 ? result.largest : 0 };
  if (SELECTING.has(operator)) return { inherited, rounded: 0 };
  const slope = SLOPES[operator];
  if (slope === undefined) throw new Error(`there is no error bound for ${operator}`);
  return { inherited: slope * inherited, rounded: slope * Math.max(1, first.largest) + result.largest };
}

/** `operands` leaves out lists and absent operands, and has numbers as scalars. */
export function errorBoundOf(operation: Operation, operands: readonly Estimate[], tensor: Tensor): number {
  const worst = Math.max(0, ...operands.map(({ error }) => error));
  if (worst === Infinity) return Infinity;
  if (operation.operator === 'shape' || operation.operator === 'size') return 0;
  if (!isFloat(tensor.dtype) || DISCONTINUOUS.has(operation.operator)) return worst > 0 ? Infinity : 0;
  if (!numbersOf(tensor).every((value) => Math.abs(value) <= LARGEST_FLOAT)) return Infinity;

  const result = summaryOf({ tensor, error: 0 });
  const { inherited, rounded, partialSums } = propagationOf(operation, operands.map(summaryOf), result);
  // Of float32's 24 bits, some are left for a pass that moves a scale into the weights.
  const mostMultiples = tensor.dtype === 'float16' ? 2 ** 11 : 2 ** 20;
  if (worst === 0 && partialSums && partialSums.peak <= partialSums.grid * mostMultiples) return 0;
  // The smallest floats are evenly spaced.
  return inherited + (rounded > 0 ? precisionOf(tensor.dtype) * Math.max(rounded, 2 ** -14) : 0);
}
