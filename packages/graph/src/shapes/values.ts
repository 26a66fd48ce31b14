// Follows the arithmetic that exporters write on shapes: short integer vectors whose elements are formulas.

import { indicesTo } from '@tensel/ops/internal';
import type { GraphNode } from '../graph.ts';
import type { AttributesOf, OperatorName } from '../operators/table.ts';
import { type Formula, isSame, isSize, product, quotient, sum } from './formula.ts';
import { axesOf, holdsSizes, numbersOf, type Operands, sliceBounds } from './rules.ts';
import { resolveSizes, type SizesAttributes } from './sizes.ts';

type PartialValues = readonly (Formula | undefined)[] | undefined;
type Rule<Attributes> = (operands: Operands, attributes: Attributes) => PartialValues;

const elementwise =
  (apply: (...elements: Formula[]) => Formula | undefined): Rule<object> =>
  ({ values }) => {
    if (!values.every((list) => list !== undefined)) return undefined;
    const length = values.find((list) => list.length !== 1)?.length ?? 1;
    if (values.some((list) => list.length !== 1 && list.length !== length)) return undefined;
    return indicesTo(length).map((index) => apply(...values.map((list) => list[index % list.length])));
  };

/** Exporters ask whether a size is -1 before each `expand`. */
function equal(a: Formula, b: Formula): Formula | undefined {
  if (isSame(a, b)) return 1;
  if (typeof a === 'number' && typeof b === 'number') return 0;
  const isNegative = (formula: Formula): boolean => typeof formula === 'number' && formula < 0;
  return (isSize(a) && isNegative(b)) || (isSize(b) && isNegative(a)) ? 0 : undefined;
}

function difference(a: Formula, b: Formula): Formula | undefined {
  const negated = product([-1, b]);
  return negated === undefined ? undefined : sum([a, negated]);
}

const sizes: Rule<SizesAttributes> = ({ shapes }, attributes) => resolveSizes(attributes, shapes);
const unchanged: Rule<object> = ({ values }) => values[0];

const rules: { [Name in OperatorName]?: Rule<AttributesOf<Name>> } = {
  shape: ({ shapes }, { start, end }) => shapes[0]?.slice(start, end),
  size: ({ shapes: [x] }) => x && [product(x)],
  rank: ({ shapes: [x] }) => x && [x.length],
  add: elementwise((a, b) => sum([a, b])),
  sub: elementwise(difference),
  mul: elementwise((a, b) => product([a, b])),
  div: elementwise((a, b) => (typeof b === 'number' ? quotient(a, b) : undefined)),
  equal: elementwise(equal),
  where: elementwise((condition, a, b) => (typeof condition !== 'number' ? undefined : condition ? a : b)),
  cast: ({ values }, { to }) => (holdsSizes(to) ? values[0] : undefined),
  fitRank: unchanged,
  reshape: unchanged,
  squeeze: unchanged,
  unsqueeze: unchanged,
  concat: ({ values }) => (values.every((list) => list !== undefined) ? values.flat() : undefined),
  gather: ({ refs, values: [list] }) => (refs[2] ? undefined : numbersOf(refs[1])?.map((index) => list?.at(index))),
  slice({ refs, values: [list] }) {
    const [, starts, ends, , steps] = refs.map(numbersOf);
    if (!list || starts?.length !== 1 || ends?.length !== 1) return undefined;
    if ((refs[3] && axesOf(refs[3], 1)?.length !== 1) || (refs[4] && steps?.join() !== '1')) return undefined;
    const [first, count] = sliceBounds(list.length, starts[0], ends[0]);
    return list.slice(first, first + count);
  },
};

/** The elements of a node's first result, if all are known. */
export function inferValues({ operator, attributes }: GraphNode, operands: Operands): readonly Formula[] | undefined {
  const rule = (operator === 'sizes' ? sizes : rules[operator as OperatorName]) as Rule<unknown> | undefined;
  const values = rule?.(operands, attributes);
  return values?.every((value) => value !== undefined) ? values : undefined;
}
