// When tokens that are added at a sequence's end leave a node's results for the earlier ones as they are.
// A rule may assume that of the node's inputs. It may refuse too much, but never too little.

import { elementwiseRows, indicesTo, isFloat } from '@tensel/ops/internal';
import type { GraphNode } from '../graph.ts';
import type { AttendAttributes } from '../operators/attend.ts';
import type { AttributesOf, OperatorName } from '../operators/table.ts';
import { type Formula, isSame, keyOf, product } from '../shapes/formula.ts';
import { axesOf, axisIn, type KnownShape, numbersOf, type Operands, withHeads } from '../shapes/rules.ts';

/** The length of the sequences, with their padding. */
export const TOKENS: Formula = { key: 'tokens', ref: { dtype: 'int32' }, axis: 1 };

export const isTokens = (size: Formula | undefined): boolean => isSame(size, TOKENS);
export const followsTokens = (size: Formula): boolean => keyOf(size).includes('tokens');
export const tokenAxesOf = (shape: KnownShape = []): number[] =>
  indicesTo(shape.length).filter((axis) => isTokens(shape[axis]));

/** What it takes for a node to ignore the padding. */
export interface Treatment {
  /** One input needs this value in its padding. */
  readonly clear?: { readonly input: number; readonly fill: number };
  /** It is an `attend` that needs the number of keys. */
  readonly countsKeys?: boolean;
  /** The result's, where the rules for shapes cannot tell it. */
  readonly shape?: KnownShape;
  /** It holds up to this length. */
  readonly longest?: number;
}

interface TokenOperands extends Operands {
  /** Of all inputs that are given. */
  readonly shapes: readonly KnownShape[];
  readonly result: KnownShape | undefined;
}

/** `true` stands for no treatment at all. */
type Rule<Attributes> = (x: KnownShape, operands: TokenOperands, attributes: Attributes) => Treatment | boolean;

/** The inputs whose values may be the length itself. Anywhere else it would be a number that the padding changes. */
const SIZE_INPUTS: Readonly<Record<string, number>> = { reshape: 1, expand: 1, range: 1, slice: 2 };

const hasTokens = (shape: KnownShape): boolean => shape.some(isTokens);
const isFeatures = (x: KnownShape, axis: number | undefined): boolean =>
  axis !== undefined && axisIn(axis, x.length) !== undefined && !isTokens(x.at(axis));

/** Whether tokens meet only tokens, or axes of size 1. */
function lineUp(shapes: readonly (KnownShape | undefined)[]): boolean {
  return shapes.every((shape = []) =>
    tokenAxesOf(shape).every((axis) =>
      shapes.map((other) => other?.at(axis - shape.length) ?? 1).every((size) => size === 1 || isTokens(size)),
    ),
  );
}

const always: Rule<object> = () => true;
const broadcasting: Rule<object> = (_x, { shapes }) => lineUp(shapes);
const alongFeatures: Rule<{ axis: number }> = (_x, { shapes }, { axis }) =>
  shapes.every((shape, index) => !shape || (index > 0 && !hasTokens(shape)) || isFeatures(shape, axis));

/** Each axis of tokens has as many elements before it as it had. */
const reshaping: Rule<object> = (x, { result = [] }) => {
  const [before, after] = [x, result].map((shape) => tokenAxesOf(shape).map((axis) => product(shape.slice(0, axis))));
  return before.length === after.length && before.every((size, index) => isSame(size, after[index]));
};

const quantizing: Rule<{ axis?: number }> = (x, { shapes }, { axis }) =>
  shapes
    .slice(1)
    .every((shape = []) => shape.length <= 1 && !hasTokens(shape) && (product(shape) === 1 || isFeatures(x, axis)));

const multiplying: Rule<AttributesOf<'matmul'>> = (a, { shapes: [, b, ...zeroPoints] }, { transposeA, transposeB }) =>
  isFeatures(a, transposeA ? -2 : -1) &&
  isFeatures(b, transposeB ? -1 : -2) &&
  lineUp([a.slice(0, -2), b.slice(0, -2)]) &&
  !zeroPoints.some((shape) => shape && (hasTokens(shape) || hasTokens(b)));

const slice: Rule<object> = (x, { refs, values }) => {
  const [, starts, ends, , steps] = refs.map(numbersOf);
  const axes = refs[3] ? axesOf(refs[3], x.length) : starts && indicesTo(starts.length);
  if (!axes || !starts) return false;
  if (ends && axes.every((axis) => isFeatures(x, axis))) return true;
  if (starts.join() !== '0' || (refs[4] && steps?.join() !== '1')) return false;
  const size = x[axes[0]];
  if (ends) return ends[0] === 1 ? { shape: x.with(axes[0], 1) } : ends[0] >= 2 ** 31 - 1;
  const shape = x.with(axes[0], TOKENS);
  // A table of positions is cut to the length, but to no more than it has.
  return (
    isTokens(values[2]?.[0]) && (typeof size === 'number' ? { shape, longest: size } : isTokens(size) && { shape })
  );
};

/** An index in the padding must not fail the run. Of the tokens themselves, only the first is the same for any length. */
const gather: Rule<AttributesOf<'gather'>> = (x, { refs, shapes }, { axis }) => {
  if (!isFeatures(x, axis)) return numbersOf(refs[1])?.join() === '0';
  return !hasTokens(shapes[1]) || { clear: { input: 1, fill: 0 } };
};

const reduce: Rule<AttributesOf<'reduce'>> = (x, { refs }, { operation }) => {
  const axes = axesOf(refs[1], x.length);
  if (!axes?.length) return false;
  if (axes.every((axis) => isFeatures(x, axis))) return true;
  const fill = operation === 'sum' ? 0 : operation === 'max' && isFloat(refs[0]?.dtype ?? 'bool') && -Infinity;
  return fill !== false && { clear: { input: 0, fill } };
};

const attend: Rule<AttendAttributes> = (given, { refs, shapes: [, key, value, mask = []] }, { heads }) => {
  const query = withHeads(given, heads) as KnownShape | undefined;
  if (!query || refs[4] || refs[5]) return false;
  const countsKeys = isTokens(key[2]);
  return (
    ![query, key, value].some((shape) => hasTokens(shape.toSpliced(2, 1))) &&
    countsKeys === isTokens(value[2]) &&
    lineUp([mask, [1, 1, query[2], key[2]]]) &&
    !hasTokens(mask.slice(0, -2)) && { countsKeys }
  );
};

const paddingMask: Rule<object> = (mask, { refs, shapes: [, keys] }) =>
  !refs[2] &&
  isTokens(keys.at(-2)) &&
  !isTokens(keys[0]) &&
  tokenAxesOf(mask).join() === (mask.length === 2 ? '1' : '') &&
  mask.length < 3 && { shape: [keys[0], 1, 1, TOKENS] };

const internalRules: Record<string, Rule<never>> = {
  sizes: always,
  attend,
  appendTokens: (_x, { refs, shapes }) => !refs[0] && !refs[2] && isFeatures(shapes[1], -1),
  rotateHalves: (x, { shapes }) => isFeatures(x, -1) && lineUp(shapes),
  assignCorner: (x, { shapes: [, y] }) => x.length === y.length && tokenAxesOf(x).join() === tokenAxesOf(y).join(),
  byteMatmul: multiplying,
  roundToLevels: broadcasting,
};

const rules: { [Name in OperatorName]?: Rule<AttributesOf<Name>> } = {
  ...Object.fromEntries(Object.keys(elementwiseRows).map((name) => [name, broadcasting])),
  cast: always,
  transpose: always,
  moveAxis: always,
  positions: always,
  reshape: reshaping,
  flatten: reshaping,
  squeeze: reshaping,
  unsqueeze: reshaping,
  expand: (x, { values }) => values[1] !== undefined && lineUp([x, values[1]]),
  range: (_x, { values: [start, limit, step] }) => start?.[0] === 0 && isTokens(limit?.[0]) && step?.[0] === 1,
  slice,
  gather,
  split: alongFeatures,
  concat: (x, operands, attributes) => lineUp(operands.shapes) && alongFeatures(x, operands, attributes),
  softmax: alongFeatures,
  scan: (_x, { refs }, { reverse }) => refs[1]?.constant !== undefined && !reverse,
  reduce,
  layerNorm: (x, { shapes }, { axis }) => !hasTokens(x.slice(axis)) && lineUp(shapes),
  matmul: multiplying,
  integerMatmul: multiplying,
  quantize: quantizing,
  dequantize: quantizing,
  // Its range takes in 0 in any case.
  quantizeToFit: () => ({ clear: { input: 0, fill: 0 } }),
  paddingMask,
};

/** For a node that takes in tokens or their number. Gives nothing if the padding could change its results. */
export function treatmentOf({ operator, attributes }: GraphNode, operands: TokenOperands): Treatment | undefined {
  const { refs, shapes, values } = operands;
  const rule = (rules[operator as OperatorName] ?? internalRules[operator]) as Rule<unknown> | undefined;
  const isPlain = (index: number): boolean =>
    shapes[index] !== undefined && (index === SIZE_INPUTS[operator] || !values[index]?.some(followsTokens));
  const verdict = refs.every((ref, index) => !ref || isPlain(index)) && rule?.(shapes[0], operands, attributes);
  return verdict === true ? {} : verdict || undefined;
}
