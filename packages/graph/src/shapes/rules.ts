// What is known of a node's results before any input is. A rule may say too little, but must hold in every run that succeeds.

import { type DType, elementwiseRows, indicesTo, type Scalar, sizeOf } from '@tensel/ops/internal';
import type { GraphNode, Ref } from '../graph.ts';
import type { AppendAttributes } from '../operators/append.ts';
import type { AttendAttributes } from '../operators/attend.ts';
import type { AttributesOf, OperatorName } from '../operators/table.ts';
import { broadcast, cancel, type Formula, isSame, isSize, product, quotient, sum, without } from './formula.ts';
import type { SizesAttributes } from './sizes.ts';

export type KnownShape = readonly Formula[];
/** A size that a rule cannot tell is `undefined`. */
type PartialShape = readonly (Formula | undefined)[];

export interface Operands {
  readonly refs: GraphNode['inputs'];
  /** Absent where not even the rank is known. */
  readonly shapes: readonly (KnownShape | undefined)[];
  /** The elements of short integer vectors and scalars. */
  readonly values: readonly (readonly Formula[] | undefined)[];
}

type Shapes = readonly (PartialShape | undefined)[];
/** It is called only where the first input's rank is known. */
type Rule<Attributes> = (
  x: KnownShape,
  operands: Operands,
  attributes: Attributes,
  count: number,
) => Shapes | undefined;

const LONGEST_LIST = 16;

export const holdsSizes = (dtype: DType): boolean => dtype === 'int64' || dtype === 'int32';

/** The elements of a short constant. Those of an int64 may be rounded. */
export function numbersOf(ref: Ref | undefined): number[] | undefined {
  const constant = ref?.constant;
  if (!constant || sizeOf(constant.shape) > LONGEST_LIST) return undefined;
  return Array.from(constant.data as ArrayLike<Scalar>, Number);
}

export function axisIn(axis: number, rank: number): number | undefined {
  return Number.isInteger(axis) && axis >= -rank && axis < rank ? (axis + rank) % rank : undefined;
}

/** Distinct axes, if the list is a constant. */
export function axesOf(list: Ref | undefined, rank: number): number[] | undefined {
  const axes = numbersOf(list)?.map((axis) => axisIn(axis, rank));
  return axes?.every((axis) => axis !== undefined) && new Set(axes).size === axes.length ? axes : undefined;
}

export function broadcastAll(shapes: Operands['shapes']): PartialShape | undefined {
  if (!shapes.every((shape) => shape !== undefined)) return undefined;
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return indicesTo(rank).map((axis) => broadcast(shapes.map((shape) => shape[axis - rank + shape.length] ?? 1)));
}

const unchanged: Rule<object> = (x) => [x];
const sameRank: Rule<object> = (x) => [x.map(() => undefined)];
/** Batch and channels stay. */
const spatial: Rule<object> = (x) => [x.map((size, axis) => (axis < 2 ? size : undefined))];
const broadcasting: Rule<object> = (_x, { refs, shapes }) => [broadcastAll(shapes.filter((_, index) => refs[index]))];

/** Scales of more than one axis broadcast, and so may widen the result. */
const quantizing: Rule<{ blockSize?: number }> = (x, { refs, shapes }, { blockSize }) =>
  blockSize || shapes.every((shape, index) => index === 0 || !refs[index] || (shape && shape.length <= 1))
    ? [x]
    : undefined;

const multiplying: Rule<AttributesOf<'matmul'>> = (a, { shapes: [, b] }, { transposeA, transposeB }) => {
  if (!b || a.length < 2 || b.length < 2) return undefined;
  const batch = broadcastAll([a.slice(0, -2), b.slice(0, -2)]) as PartialShape;
  return [[...batch, a.at(transposeA ? -1 : -2), b.at(transposeB ? -2 : -1)]];
};

const convolving: Rule<object> = (_x, { shapes: [x, weights] }) => [
  (x ?? weights)?.map((_, axis) => (axis === 0 ? x?.[0] : axis === 1 ? weights?.[0] : undefined)),
];

/** The sizes that a list stands for. Where only its length is known, that still gives the rank. */
function listed({ shapes, values }: Operands, index: number): PartialShape | undefined {
  const [length] = shapes[index]?.length === 1 ? shapes[index] : [];
  if (values[index]) return values[index];
  return typeof length === 'number' && length <= LONGEST_LIST ? indicesTo(length).map(() => undefined) : undefined;
}

/** A formula that is 0 only in an empty tensor is taken at its word, although `zeroKeeps` would keep another size there. */
const reshape: Rule<AttributesOf<'reshape'>> = (x, operands, { zeroKeeps }) => {
  const wanted = listed(operands, 1)?.map((size, axis) => (size === 0 && zeroKeeps ? x[axis] : size));
  const stated = wanted?.filter((size) => size !== -1) ?? [];
  const isStated = (size: Formula | undefined): size is Formula => size !== undefined && isSize(size);
  const rest = operands.shapes[0] && stated.every(isStated) ? quotient(product(x), product(stated)) : undefined;
  return [wanted?.map((size) => (size === -1 ? rest : isStated(size) ? size : undefined))];
};

/** A part that is empty along the axis may be a placeholder of any shape, so then a size is certain only where all agree. */
const concat: Rule<AttributesOf<'concat'>> = ({ length: rank }, { shapes: all }, attributes) => {
  const axis = axisIn(attributes.axis, rank);
  if (axis === undefined || !all.every((shape): shape is KnownShape => shape?.length === rank)) return undefined;
  // One that is sure to be empty has no say, as where RoPE leaves no features as they are.
  const shapes = all.some((shape) => shape[axis] !== 0) ? all.filter((shape) => shape[axis] !== 0) : all;
  const [x] = shapes;
  const hasNoPlaceholder = shapes.every((shape) => typeof shape[axis] === 'number' && !shape.includes(0));
  const shared = x.map((size, each) => {
    const sizes = shapes.map((shape) => shape[each]);
    if (sizes.every((other) => isSame(other, size))) return size;
    return hasNoPlaceholder ? broadcast(sizes) : undefined;
  });
  const agree = shared.every((size, each) => each === axis || size !== undefined);
  return [shared.with(axis, agree ? sum(shapes.map((shape) => shape[axis])) : undefined)];
};

const FAR = 2 ** 31 - 1;

/** How many elements `start:end` takes with a step of 1. */
export function sliceBounds(size: number, start: number, end: number): [first: number, count: number] {
  const [first, last] = [start, end].map((index) => Math.min(Math.max(index < 0 ? index + size : index, 0), size));
  return [first, Math.max(0, last - first)];
}

const slice: Rule<object> = (x, { refs, values }) => {
  const [, starts, ends, , steps] = refs.map(numbersOf);
  const axes = refs[3] ? axesOf(refs[3], x.length) : starts && indicesTo(starts.length);
  return [
    x.map((size, axis) => {
      const index = axes?.indexOf(axis);
      if (index === -1) return size;
      if (index === undefined || !starts || (refs[4] && steps?.[index] !== 1)) return undefined;
      if (!ends) return starts[index] === 0 && isSame(values[2]?.[index], size) ? size : undefined;
      if (typeof size === 'number') return sliceBounds(size, starts[index], ends[index])[1];
      return starts[index] === 0 && ends[index] >= FAR ? size : undefined;
    }),
  ];
};

const split: Rule<AttributesOf<'split'>> = (x, { refs }, attributes, count) => {
  const axis = axisIn(attributes.axis, x.length);
  if (axis === undefined) return undefined;
  const even = typeof x[axis] === 'number' && x[axis] % count === 0 ? x[axis] / count : undefined;
  const sizes = refs[1] ? numbersOf(refs[1]) : indicesTo(count).map(() => even);
  return indicesTo(count).map((part) => (x as PartialShape).with(axis, sizes?.[part]));
};

/** `[batch, heads, tokens, size]`, for a tensor that may have its heads side by side. */
export function withHeads(shape: KnownShape, heads: number | undefined): PartialShape | undefined {
  if (shape.length === 4) return shape;
  return shape.length === 3 && heads ? [shape[0], heads, shape[1], cancel([shape[2]], [heads])] : undefined;
}

const appendTokens: Rule<AppendAttributes> = (_x, { refs, shapes: [past, added] }, { heads }) => {
  const tokens = added && withHeads(added, heads);
  const earlier = refs[0] ? past?.[2] : 0;
  const isSum = !refs[2] && earlier !== undefined && tokens?.[2] !== undefined;
  return [tokens?.with(2, isSum ? sum([earlier, tokens[2] as Formula]) : undefined)];
};

/** As in the products that it stands for, batches, heads and queries broadcast. */
const attend: Rule<AttendAttributes> = (given, { refs, shapes: [, key, value, mask] }, { heads }) => {
  const query = withHeads(given, heads);
  if (!query?.every((size) => size !== undefined) || !key || !value || (refs[3] && !mask)) return undefined;
  const shared = [key, value].map((shape) => [
    shape[0],
    typeof query[1] === 'number' && query[1] > 1 ? 1 : shape[1],
    1,
  ]);
  const [batch, allHeads, queries] = broadcastAll([
    query.slice(0, 3),
    mask?.slice(0, -1) ?? [],
    ...shared,
  ]) as PartialShape;
  if (given.length === 4) return [[batch, typeof query[1] === 'number' ? allHeads : undefined, queries, value[3]]];
  return [[batch, queries, allHeads === undefined ? undefined : product([allHeads, value[3]])]];
};

const attention: Rule<AttributesOf<'attention'>> = (query) => [
  query.map((size, axis) => (axis < query.length - 1 ? size : undefined)),
];

/** These have a use for the other inputs alone. */
const NEED_NO_FIRST_SHAPE: ReadonlySet<string> = new Set([
  'appendTokens',
  'sizes',
  'reshape',
  'conv',
  'byteConv',
  'integerConv',
]);

const internalRules: Record<string, Rule<never>> = {
  sizes: (_x, _operands, { formulas, isScalar }: SizesAttributes) => [isScalar ? [] : [formulas.length]],
  assignCorner: unchanged,
  byteConv: convolving,
  byteMatmul: multiplying,
  roundToLevels: broadcasting,
  rotateHalves: broadcasting,
  appendTokens,
  attend,
};

const rules: { [Name in OperatorName]?: Rule<AttributesOf<Name>> } = {
  ...Object.fromEntries(Object.keys(elementwiseRows).map((name) => [name, broadcasting])),
  cast: unchanged,
  softmax: unchanged,
  scan: unchanged,
  scatterElements: unchanged,
  scatterND: unchanged,
  rotate: unchanged,
  groupNorm: unchanged,
  batchNorm: sameRank,
  resize: sameRank,
  pad: sameRank,
  convTranspose: sameRank,
  integerConv: convolving,
  maxPool: spatial,
  averagePool: spatial,
  globalPool: spatial,
  gatherElements: (_x, { shapes }) => [shapes[1]],
  layerNorm: broadcasting,
  quantize: quantizing,
  dequantize: quantizing,
  quantizeToFit: (x) => [x, [], []],
  matmul: multiplying,
  integerMatmul: multiplying,
  conv: convolving,
  attention,
  reshape,
  concat,
  slice,
  split,
  range(_x, { values: [start, limit, step] }) {
    const length = start && limit && step?.[0] === 1 ? without(limit[0], start[0]) : undefined;
    return [[length !== undefined && isSize(length) ? length : undefined]];
  },
  size: () => [[]],
  rank: () => [[]],
  paddingMask: () => [[undefined, 1, undefined, undefined]],
  shape: (x, _operands, { start, end }) => [[x.slice(start, end).length]],
  positions(x, _operands, attributes) {
    const axis = axisIn(attributes.axis, x.length);
    return axis === undefined ? undefined : [x.slice(axis).map((size, index) => (index === 0 ? size : 1))];
  },
  alignWith(x, { shapes: [, other] }, attributes) {
    const axis = other && axisIn(attributes.axis, other.length);
    if (!other || axis === undefined || x.length !== 1 || typeof x[0] !== 'number') return undefined;
    return [x[0] === 1 ? [] : other.slice(axis).map((_, index) => (index === 0 ? x[0] : 1))];
  },
  expand(x, operands) {
    const sizes = listed(operands, 1);
    return [
      sizes?.every((size) => size !== undefined)
        ? broadcastAll([x, sizes])
        : sizes && indicesTo(Math.max(x.length, sizes.length)).map(() => undefined),
    ];
  },
  tile: (x, { values }) => [
    x.map((size, axis) => (values[1]?.length === x.length ? product([size, values[1][axis]]) : undefined)),
  ],
  transpose(x, { refs }) {
    const order = refs[1] ? axesOf(refs[1], x.length) : indicesTo(x.length).reverse();
    return order?.length === x.length ? [order.map((axis) => x[axis])] : undefined;
  },
  moveAxis(x, _operands, attributes) {
    const [from, to] = [attributes.from, attributes.to].map((axis) => axisIn(axis, x.length));
    return from === undefined || to === undefined ? undefined : [x.toSpliced(from, 1).toSpliced(to, 0, x[from])];
  },
  fitRank(x, { refs }) {
    const [rank] = numbersOf(refs[1]) ?? [];
    return rank <= LONGEST_LIST ? [indicesTo(rank).map((axis) => x[axis] ?? 1)] : undefined;
  },
  flatten: (x, _operands, { axis }) =>
    Math.abs(axis) <= x.length ? [[product(x.slice(0, axis)), product(x.slice(axis))]] : undefined,
  unsqueeze(x, { refs }) {
    const rank = x.length + (numbersOf(refs[1])?.length ?? 0);
    const added = axesOf(refs[1], rank);
    const rest = [...x];
    return added && [indicesTo(rank).map((axis) => (added.includes(axis) ? 1 : rest.shift()))];
  },
  squeeze(x, { refs }) {
    if (!refs[1]) return x.every((size) => typeof size === 'number') ? [x.filter((size) => size !== 1)] : undefined;
    const dropped = axesOf(refs[1], x.length);
    return dropped && [x.filter((_, axis) => !dropped.includes(axis))];
  },
  gather(x, { refs, shapes: [, indices] }, attributes) {
    const axis = axisIn(attributes.axis, x.length);
    return refs[2] || !indices || axis === undefined ? undefined : [x.toSpliced(axis, 1, ...indices)];
  },
  gatherND(x, { shapes: [, indices] }, { batchAxes = 0 }) {
    const depth = indices?.at(-1);
    return indices && typeof depth === 'number'
      ? [[...indices.slice(0, -1), ...x.slice(batchAxes + depth)]]
      : undefined;
  },
  reduce(x, { refs }, { keepAxes }) {
    const axes = axesOf(refs[1], x.length);
    if (!axes?.length) return undefined;
    return [
      keepAxes ? x.map((size, axis) => (axes.includes(axis) ? 1 : size)) : x.filter((_, axis) => !axes.includes(axis)),
    ];
  },
};

/** For each result of a node, what is known of its shape. */
export function inferShapes({ operator, attributes, outputs }: GraphNode, operands: Operands): Shapes {
  const rule = (rules[operator as OperatorName] ?? internalRules[operator]) as Rule<unknown> | undefined;
  const first = operands.shapes[0] ?? (NEED_NO_FIRST_SHAPE.has(operator) ? [] : undefined);
  return (first && rule?.(first, operands, attributes, outputs.length)) ?? [];
}
