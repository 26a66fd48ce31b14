import { type Constant, layoutKey, type MapStep } from '@tensel/ir/internal';
import { flatten, WeakValueMap } from '@tensel/ops/internal';

/** A name grows with each step from the weights. Past this, what is derived counts as any other constant. */
const LONGEST_NAME = 2000;

/**
 * The constants that are the same in all of a model's plans: its weights, and what element-wise work makes of them alone.
 * Plans get one object for each, so a backend packs it once.
 */
export class FixedConstants {
  /** Each name says how the constant is made, so equal names mean equal values. */
  readonly #names = new WeakMap<Constant, string>();
  readonly #derived = new WeakValueMap<Constant>();

  constructor(weights: readonly Constant[]) {
    for (const [index, weight] of weights.entries()) this.#names.set(weight, `w${index}`);
  }

  has(constant: Constant | undefined): boolean {
    return constant !== undefined && this.#names.has(constant);
  }

  /** The result of a map on constants. `compute` is not called while a plan holds that of an equal map on fixed ones. */
  derive({ inputs, output, expression }: MapStep, compute: () => Constant): Constant {
    if (!inputs.every(({ storage }) => this.has(storage.constant))) return compute();
    const operands = inputs.map((view) => `${this.#names.get(view.storage.constant as Constant)} ${layoutKey(view)}`);
    const name = `(${flatten(expression).key}; ${operands.join('; ')}; ${output.storage.format} ${layoutKey(output)})`;
    if (name.length > LONGEST_NAME) return compute();
    const constant = this.#derived.getOrCreate(name, compute);
    this.#names.set(constant, name);
    return constant;
  }
}
