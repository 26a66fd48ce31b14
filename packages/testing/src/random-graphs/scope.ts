// A block under construction.
import type { AttributesOf, OperatorName } from '@tensel/graph';
import type { DType, Tensor } from 'tensel';
import { largestOf } from '../compare.ts';
import type { Dice } from './dice.ts';
import type { Estimate } from './error-bounds.ts';
import { evaluate } from './oracle.ts';
import { type Block, isVariable, type Operand, type Operation, printOperation, type Statement } from './program.ts';
import { isNeverEmpty, mostElements, rankOf, type Sampled, shapesOf } from './sampled.ts';
import { numbersOf } from './tensors.ts';

/** Adds a few nodes that start from `x`, which is never empty. Gives their results, or nothing if `x` does not suit. */
export type Recipe = (scope: Scope, x: Sampled) => Promise<Sampled | Sampled[] | undefined>;

export type Recipes = readonly (readonly [recipe: Recipe, weight: number])[];

/** What all the blocks of one graph share. */
export interface Draft {
  readonly dice: Dice;
  readonly recipes: Recipes;
  /** For each sample, the sizes that open axes take. */
  readonly openSizes: readonly (readonly number[])[];
  readonly inputs: Sampled[];
  nextName(): string;
}

const MOST_ELEMENTS = 3000;
const MOST_AXES = 5;

/** Whether a wrong result would stand out from the error that is allowed. */
function isTelling({ samples }: Sampled): boolean {
  return samples.every(({ tensor, error }) => error <= 0.05 * Math.max(0.1, largestOf(numbersOf(tensor))));
}

function isFitToBuildOn(x: Sampled): boolean {
  const hasOneRank = shapesOf(x).every((shape) => shape.length === rankOf(x));
  return hasOneRank && isNeverEmpty(x) && rankOf(x) <= MOST_AXES && mostElements(x) <= MOST_ELEMENTS;
}

export class Scope {
  readonly dice: Dice;
  /** How many blocks lie around this one. */
  readonly depth: number;
  /** Here no shape may depend on values, since only the first iteration's values are known. */
  readonly isInLoop: boolean;
  readonly statements: Statement[] = [];
  /** The results of this block's recipes. */
  readonly results: Sampled[] = [];
  readonly #draft: Draft;
  /** What recipes may start from, oldest first. */
  readonly #visible: Sampled[];

  constructor(draft: Draft, outer?: Scope, isLoopBody = false) {
    this.#draft = draft;
    this.#visible = outer ? [...outer.#visible] : [];
    this.dice = draft.dice;
    this.depth = outer ? outer.depth + 1 : 0;
    this.isInLoop = isLoopBody || Boolean(outer?.isInLoop);
  }

  nested(kind: 'branch' | 'body'): Scope {
    return new Scope(this.#draft, this, kind === 'body');
  }

  /** Makes `x` the newest variable that recipes may start from. */
  offer(x: Sampled): Sampled {
    if (isFitToBuildOn(x)) this.#visible.push(x);
    return x;
  }

  /** Mostly the newest that suits, which makes chains to fuse; otherwise any, which makes branches. */
  find(suits: (candidate: Sampled) => boolean): Sampled | undefined {
    const candidates = this.#visible.filter(suits);
    return this.dice.chance(0.65) ? candidates.at(-1) : this.dice.oneOf(candidates);
  }

  variable(samples: readonly Estimate[]): Sampled {
    return { name: this.#draft.nextName(), dtype: samples[0].tensor.dtype, samples };
  }

  constant(tensor: Tensor): Sampled {
    return { ...this.variable(this.#draft.openSizes.map(() => ({ tensor, error: 0 }))), constant: tensor };
  }

  /** A new input of the model. `draw` gives its tensor for each sample. */
  input(draw: (sample: number) => Tensor): Sampled {
    const tensors = this.#draft.openSizes.map((_, sample) => draw(sample));
    const declaredShape = tensors[0].shape.map((size, axis) =>
      tensors.every(({ shape }) => shape[axis] === size) ? size : null,
    );
    const input = { ...this.variable(tensors.map((tensor) => ({ tensor, error: 0 }))), declaredShape };
    this.#draft.inputs.push(input);
    return input;
  }

  /** A new input of the model, whose `open` axes change from sample to sample. */
  openInput(dtype: DType, sizes: readonly (number | 'open')[]): Sampled {
    const shift = this.dice.between(0, 1);
    return this.input((sample) => {
      const open = this.#draft.openSizes[sample];
      const shape = sizes.map((size, axis) => (size === 'open' ? open[(axis + shift) % open.length] : size));
      return this.dice.tensor(dtype, shape);
    });
  }

  /** Mostly a constant; sometimes an input. */
  weights(dtype: DType, shape: readonly number[], largest = 1): Sampled {
    const draw = (): Tensor => this.dice.tensor(dtype, shape, largest);
    return this.dice.chance(0.8) ? this.constant(draw()) : this.input(draw);
  }

  async apply<Name extends OperatorName>(
    operator: Name,
    operands: readonly Operand<Sampled>[],
    attributes?: AttributesOf<Name>,
  ): Promise<Sampled> {
    return (await this.applyAll(operator, operands, attributes))[0];
  }

  applyAll<Name extends OperatorName>(
    operator: Name,
    operands: readonly Operand<Sampled>[],
    attributes?: AttributesOf<Name>,
  ): Promise<Sampled[]> {
    return this.add({ operator, operands, attributes: attributes ?? {}, blocks: {} });
  }

  async cast(x: Sampled, to: DType): Promise<Sampled> {
    return x.dtype === to ? x : this.apply('cast', [x], { to });
  }

  async add(operation: Operation): Promise<Sampled[]> {
    const bySample: Estimate[][] = [];
    for (const sample of this.#draft.openSizes.keys()) {
      try {
        bySample.push(await evaluate(operation, (variable) => (variable as Sampled).samples[sample]));
      } catch (cause) {
        const shapes = operation.operands.filter(isVariable).map((x) => shapesOf(x as Sampled)[sample]);
        const node = `${printOperation(operation)} on shapes ${JSON.stringify(shapes)}`;
        throw new Error(`the oracle fails at ${node}: ${(cause as Error).message}`, { cause });
      }
    }
    const results = bySample[0].map((_, index) => this.variable(bySample.map((estimates) => estimates[index])));
    this.statements.push({ ...operation, results });
    return results;
  }

  /** Follows so many recipes. One whose results could not be checked closely is taken back. */
  async grow(count: number): Promise<void> {
    const { inputs, recipes } = this.#draft;
    for (let kept = 0; kept < count; ) {
      const [statementCount, inputCount] = [this.statements.length, inputs.length];
      const made = await this.dice.weighted(recipes)(this, this.find(() => true) as Sampled);
      const results = [made ?? []].flat();
      if (results.length > 0 && results.every(isTelling)) {
        this.results.push(...results.map((result) => this.offer(result)));
        kept++;
      } else {
        this.statements.length = statementCount;
        inputs.length = inputCount;
      }
    }
  }

  block(inputs: readonly Sampled[], outputs: readonly Sampled[]): Block {
    return { inputs, statements: this.statements, outputs };
  }
}
