// Whole numbers that follow from the sizes of tensors, such as `batch * 12`. Equal keys mean equal numbers in every run.
import type { Ref } from '../graph.ts';

export type Operation = 'sum' | 'product' | 'quotient' | 'broadcast';

export type Formula =
  | number
  | { readonly key: string; readonly ref: Ref; readonly axis: number }
  | { readonly key: string; readonly operation: Operation; readonly terms: readonly Formula[] };

/** A formula that would be longer stays unknown, so that no graph makes them grow without bound. */
const LONGEST_KEY = 400;

export const keyOf = (formula: Formula): string => (typeof formula === 'number' ? String(formula) : formula.key);

export function isSame(a: Formula | undefined, b: Formula | undefined): boolean {
  return a !== undefined && b !== undefined && keyOf(a) === keyOf(b);
}

function termsOf(formula: Formula, operation: Operation): readonly Formula[] {
  return typeof formula === 'object' && 'terms' in formula && formula.operation === operation
    ? formula.terms
    : [formula];
}

/** Whether it cannot be negative, and so means a size wherever -1 has a meaning of its own. */
export function isSize(formula: Formula): boolean {
  return typeof formula === 'number' ? formula >= 0 : !('terms' in formula) || formula.terms.every(isSize);
}

function combine(operation: Operation, terms: readonly Formula[]): Formula | undefined {
  const key = `${operation}(${terms.map(keyOf)})`;
  const isExact = terms.every((term) => typeof term !== 'number' || Number.isSafeInteger(term));
  if (!isExact || key.length > LONGEST_KEY) return undefined;
  return terms.length === 1 ? terms[0] : { key, operation, terms };
}

/** The numbers among the terms of an operation whose order does not matter, and the others in a fixed order. */
function gather(operation: Operation, formulas: readonly Formula[]): { numbers: number[]; others: Formula[] } {
  const terms = formulas.flatMap((formula) => termsOf(formula, operation));
  return {
    numbers: terms.filter((term) => typeof term === 'number'),
    others: terms.filter((term) => typeof term !== 'number').sort((a, b) => (a.key < b.key ? -1 : 1)),
  };
}

export function sum(formulas: readonly Formula[]): Formula | undefined {
  const { numbers, others } = gather('sum', formulas);
  const total = numbers.reduce((a, b) => a + b, 0);
  return combine('sum', total === 0 && others.length > 0 ? others : [total, ...others]);
}

/** What is left of a sum without one of its terms, or without 0. */
export function without(total: Formula, term: Formula): Formula | undefined {
  const terms = termsOf(total, 'sum');
  const place = terms.findIndex((other) => isSame(other, term));
  return place >= 0 ? sum(terms.toSpliced(place, 1)) : term === 0 ? total : undefined;
}

export function product(formulas: readonly Formula[]): Formula | undefined {
  const { numbers, others } = gather('product', formulas);
  const factor = numbers.reduce((a, b) => a * b, 1);
  if (factor === 0) return 0;
  return combine('product', factor === 1 && others.length > 0 ? others : [factor, ...others]);
}

/** Rounds towards 0. The divisor has to be positive. */
export function quotient(dividend: Formula | undefined, divisor: Formula | undefined): Formula | undefined {
  if (dividend === undefined || divisor === undefined || (typeof divisor === 'number' && divisor <= 0))
    return undefined;
  if (typeof dividend === 'number' && typeof divisor === 'number') return Math.trunc(dividend / divisor) || 0;
  return cancel([dividend], [divisor]) ?? combine('quotient', [dividend, divisor]);
}

/** One product over another that is not 0, if each of its factors cancels. */
export function cancel(dividends: readonly Formula[], divisors: readonly Formula[]): Formula | undefined {
  const [above, below] = [gather('product', dividends), gather('product', divisors)];
  for (const factor of below.others) {
    const place = above.others.findIndex((other) => isSame(other, factor));
    if (place < 0) return undefined;
    above.others.splice(place, 1);
  }
  const [top, bottom] = [above, below].map(({ numbers }) => numbers.reduce((a, b) => a * b, 1));
  return top % bottom === 0 ? product([top / bottom, ...above.others]) : undefined;
}

/** The size that these broadcast to, if they do: the node that broadcasts them checks that. */
export function broadcast(sizes: readonly Formula[]): Formula | undefined {
  const first = sizes.find((size) => size !== 1) ?? 1;
  if (sizes.every((size) => size === 1 || size === first)) return first;
  const { numbers, others } = gather('broadcast', sizes);
  const fixed = new Set(numbers.filter((size) => size !== 1));
  if (fixed.size > 0) return fixed.size === 1 ? [...fixed][0] : undefined;
  const distinct = others.filter((size, index) => !isSame(size, others[index - 1]));
  return combine('broadcast', distinct);
}

/** The tensors whose sizes it takes. */
export function refsIn(formula: Formula): Ref[] {
  if (typeof formula === 'number') return [];
  return 'terms' in formula ? formula.terms.flatMap(refsIn) : [formula.ref];
}
