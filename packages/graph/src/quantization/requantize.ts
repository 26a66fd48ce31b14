// Between integers and the next `quantize` there are mostly only constant factors, sums and clamps. Multiplied out, they
// leave one multiply-add for each operand, and no division.
import { rangeOf, type Shape, sameShape, scalarTypes, sizeOf } from '@tensel/ops/internal';
import { scalarConstant } from '../constant-ref.ts';
import { scalarOf } from '../fusions/match.ts';
import type { GraphNode, Ref } from '../graph.ts';
import type { Granularity } from '../operators/quantized.ts';
import { axisIn } from '../shapes/rules.ts';
import { isByte, ordinaryScaleOf, type Rewriter, type Rule } from './rewrite.ts';

/** A constant, such as a number for each channel. */
interface Coefficient {
  readonly shape: Shape;
  readonly values: Float64Array;
}

/** The offset, plus each tensor of integers times its factor. */
interface LinearForm {
  readonly terms: readonly { readonly integers: Ref; readonly factor: Coefficient }[];
  readonly offset: Coefficient;
}

/** Past this, float32 no longer holds a sum to a small part of a level. */
const LARGEST_OFFSET = 2 ** 18;
const LONGEST_COEFFICIENT = 2 ** 18;
const MOST_NESTING = 4;
/** With their factors and the offset, they are as many operands as one step may read. */
const MOST_TERMS = 3;

const single = (value: number): Coefficient => ({ shape: [], values: Float64Array.of(value) });
const times = (a: number, b: number): number => a * b;
const plus = (a: number, b: number): number => a + b;

/** Shapes that differ give NaN, which drops the form as any value that is not finite does. */
function combine(a: Coefficient, b: Coefficient, operation: typeof plus): Coefficient {
  if (b.shape.length === 0) return { ...a, values: a.values.map((value) => operation(value, b.values[0])) };
  if (a.shape.length === 0) return combine(b, a, operation);
  const rank = Math.max(a.shape.length, b.shape.length);
  const [ours, theirs] = [a, b].map(({ shape }) => [...new Array(rank - shape.length).fill(1), ...shape]);
  if (!sameShape(ours, theirs)) return single(Number.NaN);
  return { shape: ours, values: a.values.map((value, index) => operation(value, b.values[index])) };
}

function scaled({ terms, offset }: LinearForm, by: Coefficient): LinearForm {
  return {
    terms: terms.map(({ integers, factor }) => ({ integers, factor: combine(factor, by, times) })),
    offset: isZero(offset) ? offset : combine(offset, by, times),
  };
}

function isZero({ shape, values }: Coefficient): boolean {
  return shape.length === 0 && values[0] === 0;
}

function coefficientOf(ref: Ref | undefined): Coefficient | undefined {
  const constant = ref?.constant;
  if (!constant || sizeOf(constant.shape) > LONGEST_COEFFICIENT || constant.dtype.endsWith('int64')) return undefined;
  return { shape: constant.shape, values: new Float64Array(constant.data as Float32Array) };
}

function dequantizedForm({ inputs, attributes }: GraphNode, { analysis }: Rewriter): LinearForm | undefined {
  const [integers, scale, zeroPoint] = inputs as Ref[];
  const { axis, blockSize } = attributes as Granularity;
  if (scalarTypes[integers.dtype] !== 'i32') return undefined;
  const shape = analysis.shapeOf(integers) ?? [];
  const along = axisIn(axis, shape.length);
  const aligned = (ref: Ref | undefined, absent: number): Coefficient | undefined => {
    const given = ref ? coefficientOf(ref) : single(absent);
    if (given?.values.length === 1) return single(given.values[0]);
    if (blockSize || along === undefined || given?.shape.length !== 1 || given.shape[0] !== shape[along])
      return undefined;
    return { ...given, shape: shape.slice(along).map((_, index) => (index === 0 ? given.shape[0] : 1)) };
  };
  const [factor, zero] = [aligned(scale, 1), aligned(zeroPoint, 0)];
  if (!factor || !zero) return undefined;
  return scaled({ terms: [{ integers, factor: single(1) }], offset: combine(zero, single(-1), times) }, factor);
}

function linearFormOf(ref: Ref, rewriter: Rewriter, depth = 0): LinearForm | undefined {
  if (ref.dtype !== 'float32') return undefined;
  const offset = coefficientOf(ref);
  if (offset) return { terms: [], offset };
  const node = rewriter.makerOf(ref);
  if (node?.operator === 'dequantize') return dequantizedForm(node, rewriter);
  const isArithmetic = node?.operator === 'add' || node?.operator === 'sub' || node?.operator === 'mul';
  if (!isArithmetic || !rewriter.isPrivate(ref) || depth > MOST_NESTING) return undefined;
  const [a, b] = node.inputs.map((input) => linearFormOf(input as Ref, rewriter, depth + 1));
  if (!a || !b) return undefined;
  if (node.operator === 'mul') {
    const [varying, constant] = a.terms.length > 0 ? [a, b] : [b, a];
    return constant.terms.length === 0 ? scaled(varying, constant.offset) : undefined;
  }
  const added = node.operator === 'sub' ? scaled(b, single(-1)) : b;
  if (a.terms.length + added.terms.length > MOST_TERMS) return undefined;
  return { terms: [...a.terms, ...added.terms], offset: combine(a.offset, added.offset, plus) };
}

function boundsOf({ operator, inputs }: GraphNode): number[] | undefined {
  if (operator === 'relu' || operator === 'positivePart') return [0, Infinity];
  const [low = Number.NaN, high = Number.NaN] = inputs.slice(1).map((bound) => scalarOf(bound, 0));
  return operator === 'clip' && low <= high ? [low, high] : undefined;
}

/** What clamps with constant bounds are applied to, and the lowest and highest value that they leave. */
function unclamped(ref: Ref, { makerOf, isPrivate }: Rewriter): [Ref, number[]] {
  let [x, range] = [ref, [-Infinity, Infinity]];
  for (let count = 0; count < MOST_NESTING; count++) {
    const node = isPrivate(x) ? makerOf(x) : undefined;
    const bounds = node && boundsOf(node);
    if (!bounds) break;
    const [low, high] = range;
    [x, range] = [node.inputs[0] as Ref, bounds.map((bound) => Math.min(Math.max(bound, low), high))];
  }
  return [x, range];
}

/** As the inputs of `roundToLevels`. */
function operandsOf({ terms, offset }: LinearForm): Ref[] {
  const refOf = ({ shape, values }: Coefficient): Ref => ({
    dtype: 'float32',
    constant: { dtype: 'float32', shape, data: new Float32Array(values) },
  });
  return [
    ...terms.flatMap(({ integers, factor }) => [integers, refOf(factor)]),
    ...(isZero(offset) ? [] : [refOf(offset)]),
  ];
}

/** Whether a tensor is made from levels, by a few operators such as those of an activation. */
function followsLevels(ref: Ref | undefined, rewriter: Rewriter, depth = 0): boolean {
  const node = rewriter.makerOf(ref);
  if (!node || depth > MOST_NESTING) return false;
  return node.operator === 'dequantize' || followsLevels(node.inputs[0], rewriter, depth + 1);
}

export const multiplyOut: Rule = ({ operator, inputs, outputs }, rewriter) => {
  if (operator !== 'quantize' || !isByte(outputs[0]) || inputs[1]?.dtype !== 'float32') return false;
  const [scale, zeroPoint] = [ordinaryScaleOf(inputs[1]), inputs[2] ? scalarOf(inputs[2]) : 0];
  if (!scale || zeroPoint === undefined || !Number.isInteger(zeroPoint)) return false;
  const [x, bounds] = unclamped(inputs[0] as Ref, rewriter);
  const real = linearFormOf(x, rewriter);
  const [{ dtype }] = outputs;
  const range = rangeOf(dtype).map(Number);
  if (!real?.terms.length) {
    // Other floats are divided, since a caller's own may lie exactly between two levels.
    if (x.dtype !== 'float32' || !followsLevels(x, rewriter)) return false;
    rewriter.emit(
      'roundToLevels',
      [inputs[0], scalarConstant('float32', 1 / scale)],
      { dtype, zeroPoint, range },
      outputs,
    );
    return true;
  }

  // Halves round to even before the zero point is added, so only an even one may be added first.
  const early = zeroPoint % 2 === 0 ? zeroPoint : 0;
  const { terms, offset } = scaled(real, single(1 / scale));
  const form = { terms, offset: combine(offset, single(early), plus) };
  const isSound =
    form.offset.values.every((value) => Math.abs(value) <= LARGEST_OFFSET) &&
    terms.every(({ factor }) => factor.values.every((value) => Math.abs(value) <= LARGEST_OFFSET));
  if (!isSound) return false;

  const [lowest, highest] = range;
  const levelOf = (bound: number): number => {
    const steps = Math.fround(bound / scale);
    const nearest = Math.abs(steps % 1) === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
    return Math.min(Math.max(nearest + zeroPoint, lowest), highest);
  };
  const attributes = { dtype, zeroPoint: zeroPoint - early, range: bounds.map(levelOf) };
  rewriter.emit('roundToLevels', operandsOf(form), attributes, outputs);
  return true;
};
