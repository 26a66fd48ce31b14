import { controlOperators } from './control.ts';
import { convOperators } from './conv.ts';
import { convTransposeOperators } from './conv-transpose.ts';
import { elementwiseOperators } from './elementwise.ts';
import { indexingOperators } from './indexing.ts';
import { joiningOperators } from './joining.ts';
import { layoutOperators } from './layout.ts';
import { matmulOperators } from './matmul.ts';
import { normOperators } from './norm.ts';
import type { Operator } from './operator.ts';
import { poolOperators } from './pool.ts';
import { reductionOperators } from './reduction.ts';
import { resizeOperators } from './resize.ts';
import { shapeOperators } from './shape.ts';

export const operators = {
  ...controlOperators,
  ...convOperators,
  ...convTransposeOperators,
  ...elementwiseOperators,
  ...indexingOperators,
  ...joiningOperators,
  ...layoutOperators,
  ...matmulOperators,
  ...normOperators,
  ...poolOperators,
  ...reductionOperators,
  ...resizeOperators,
  ...shapeOperators,
};

export type OperatorName = keyof typeof operators;
export type AttributesOf<Name extends OperatorName> =
  (typeof operators)[Name] extends Operator<infer Attributes> ? Attributes : never;

export function operatorNamed(name: OperatorName): Operator<unknown> {
  return operators[name] as Operator<unknown>;
}
