import { call, type Expression, literal } from '@tensel/ops/internal';

/** One of the polynomials of a sampler's kernel, by Horner's rule. */
export function polynomialAt(x: Expression, [highest, ...rest]: readonly number[]): Expression {
  return rest.reduce((sum, term) => call('add', call('mul', sum, x), term), literal(highest, x.type));
}
