import { type Precision, roundTo } from './precision.ts';

export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';

/** JavaScript's operators are IEEE's: NaN is unequal to everything and in no order, and −0 equals 0. */
const TESTS: Record<Comparison, (a: number, b: number) => boolean> = {
  '==': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

export function testOf(comparison: Comparison): (a: number, b: number) => boolean {
  if (Object.hasOwn(TESTS, comparison)) return TESTS[comparison];
  throw new RangeError(`Unknown comparison "${comparison}": use ${Object.keys(TESTS).join(', ')}`);
}

/** OpenCL's comparison of two scalars: 1 if it holds, else 0. */
export function compare(a: number, comparison: Comparison, b: number, precision: Precision = 'float64'): 0 | 1 {
  return testOf(comparison)(roundTo(a, precision), roundTo(b, precision)) ? 1 : 0;
}
