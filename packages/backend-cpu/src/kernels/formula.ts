import { type Expression, flatten, remember } from '@tensel/ops/internal';

/** An expression in a kernel's specialisation, where its key stands for it. */
export interface Formula {
  readonly expression: Expression;
  toJSON(): string;
}

export function formula(expression: Expression): Formula {
  return remember([formula, expression], () => ({ expression, toJSON: () => flatten(expression).key }));
}
