import { type Expression, flatten } from '@tensel/ops/internal';

/** An expression in a kernel's specialisation, where its text stands for it. */
export class Formula {
  constructor(readonly expression: Expression) {}

  toJSON(): string {
    return flatten(this.expression).key;
  }
}
