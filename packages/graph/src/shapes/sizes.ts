// The operator `sizes` gives the values of formulas. One such node stands for a whole chain of arithmetic on shapes.

import type { Origin } from '@tensel/ir/internal';
import type { GraphNode, Ref } from '../graph.ts';
import { broadcast, type Formula, type Operation, product, quotient, refsIn, sum } from './formula.ts';

/** A formula whose tensors are the node's inputs, by index. */
type StoredFormula =
  | number
  | { readonly input: number; readonly axis: number }
  | { readonly operation: Operation; readonly terms: readonly StoredFormula[] };

export interface SizesAttributes {
  readonly formulas: readonly StoredFormula[];
  readonly isScalar: boolean;
}

export const readsOnlyShapes = ({ operator }: GraphNode): boolean => operator === 'sizes' || operator === 'shape';

export function sizesNode(formulas: readonly Formula[], isScalar: boolean, output: Ref, origin: Origin): GraphNode {
  const inputs = [...new Set(formulas.flatMap(refsIn))];
  const store = (formula: Formula): StoredFormula => {
    if (typeof formula === 'number') return formula;
    if ('terms' in formula) return { operation: formula.operation, terms: formula.terms.map(store) };
    return { input: inputs.indexOf(formula.ref), axis: formula.axis };
  };
  return {
    operator: 'sizes',
    inputs,
    outputs: [output],
    attributes: { formulas: formulas.map(store), isScalar },
    origin,
  };
}

const operations: Record<Operation, (terms: readonly Formula[]) => Formula | undefined> = {
  sum,
  product,
  broadcast,
  quotient: ([dividend, divisor]) => quotient(dividend, divisor),
};

/** The formulas with these shapes put in. Where all sizes are numbers, so are the results. */
export function resolveSizes(
  { formulas }: SizesAttributes,
  shapes: readonly (readonly Formula[] | undefined)[],
): (Formula | undefined)[] {
  const resolve = (formula: StoredFormula): Formula | undefined => {
    if (typeof formula === 'number') return formula;
    if ('input' in formula) return shapes[formula.input]?.[formula.axis];
    const terms = formula.terms.map(resolve);
    return terms.every((term) => term !== undefined) ? operations[formula.operation](terms) : undefined;
  };
  return formulas.map(resolve);
}
