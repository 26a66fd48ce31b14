import type { Expression } from '@tensel/ops/internal';
import { flatOf } from '../lanes/expression.ts';

/** An expression in a kernel's specialisation, where its key stands for it. */
export interface Formula {
  readonly expression: Expression;
  toJSON(): string;
}

export function formula(expression: Expression): Formula {
  return { expression, toJSON: () => flatOf(expression).key };
}
