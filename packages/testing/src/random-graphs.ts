// Seeded random graphs, each with several sets of inputs and the outputs that an oracle gives for them.
import type { Graph, Tensor } from 'tensel';
import { differenceOf } from './compare.ts';
import { Dice } from './random-graphs/dice.ts';
import type { Estimate } from './random-graphs/error-bounds.ts';
import { type Block, graphOf, outputName, printBlock, type Variable } from './random-graphs/program.ts';
import { controlRecipes } from './random-graphs/recipes/control.ts';
import { elementwiseRecipes } from './random-graphs/recipes/elementwise.ts';
import { indexingRecipes } from './random-graphs/recipes/indexing.ts';
import { layerRecipes } from './random-graphs/recipes/layers.ts';
import { quantizedRecipes } from './random-graphs/recipes/quantized.ts';
import { viewRecipes } from './random-graphs/recipes/views.ts';
import type { Sampled } from './random-graphs/sampled.ts';
import { type Draft, Scope } from './random-graphs/scope.ts';
import { offsetCopy } from './random-graphs/tensors.ts';

type Tensors = Record<string, Tensor>;

export interface RandomRun {
  readonly inputs: Tensors;
  readonly expected: Record<string, Estimate>;
}

export interface RandomCase {
  readonly graph: Graph;
  /** The graph as plain data. */
  readonly block: Block;
  /** The seed and the graph, for the message of a failure. */
  readonly listing: string;
  /** For one model, in this order: shapes change and come back, with the same values and with others. */
  readonly runs: readonly RandomRun[];
}

const recipes = [
  ...elementwiseRecipes,
  ...viewRecipes,
  ...layerRecipes,
  ...quantizedRecipes,
  ...indexingRecipes,
  ...controlRecipes,
];

/** The sample that each run takes. */
const RUN_ORDER = [0, 1, 2, 3, 0, 1];

/** For each of four samples: some sizes, others, the first again, and the first with only one changed. */
function openSizesOf(dice: Dice): number[][] {
  const [first, second] = [0, 1].map(() => [dice.size(), dice.size()]);
  return [first, second, first, first.with(dice.between(0, 1), dice.size())];
}

function variablesUsedIn({ statements, outputs }: Block): unknown[] {
  const used = statements.flatMap(({ operands, blocks }) => [operands, ...Object.values(blocks).map(variablesUsedIn)]);
  return [...used.flat(), ...outputs];
}

/** Every result that nothing uses, and at times one that is used, an input, a constant or a repeat. */
function chooseOutputs(scope: Scope, inputs: readonly Sampled[]): Sampled[] {
  const { dice, results } = scope;
  const used = new Set(variablesUsedIn(scope.block([], [])));
  const outputs = results.filter((result) => !used.has(result) || dice.chance(0.08));
  if (dice.chance(0.2)) outputs.push(dice.oneOf(inputs));
  if (dice.chance(0.05)) outputs.push(scope.constant(dice.tensor(dice.dtype(), [dice.size()])));
  if (dice.chance(0.2)) outputs.push(dice.oneOf(outputs));
  return dice.shuffled(outputs);
}

function runOf(inputs: readonly Sampled[], outputs: readonly Sampled[], sample: number): RandomRun {
  return {
    inputs: Object.fromEntries(inputs.map(({ name, samples }) => [name, offsetCopy(samples[sample].tensor)])),
    expected: Object.fromEntries(outputs.map(({ samples }, index) => [outputName(index), samples[sample]])),
  };
}

export async function randomCase(seed: number): Promise<RandomCase> {
  const dice = new Dice(seed);
  let named = 0;
  const draft: Draft = { dice, recipes, openSizes: openSizesOf(dice), inputs: [], nextName: () => `v${named++}` };
  const scope = new Scope(draft);
  const listingOf = (outputs: readonly Variable[]): string =>
    `The graph of seed ${seed}:\n${printBlock({ inputs: draft.inputs, statements: scope.statements, outputs })}`;

  for (let count = dice.between(1, 2); count > 0; count--) {
    const sizes = Array.from({ length: dice.between(1, 4) }, () => (dice.chance(0.4) ? 'open' : dice.size()));
    // At times one long axis, for whole vectors and a remainder.
    if (sizes.length <= 2 && dice.chance(0.5)) sizes.push(dice.oneOf([17, 33, 35]));
    scope.offer(scope.openInput(dice.dtype(), sizes.length === 4 ? sizes.with(0, dice.between(1, 2)) : sizes));
  }
  try {
    await scope.grow(dice.between(3, 14));
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\n${listingOf([])}`, { cause });
  }
  const outputs = chooseOutputs(scope, draft.inputs);
  const block = scope.block(draft.inputs, outputs);
  const runs = RUN_ORDER.map((sample) => runOf(draft.inputs, outputs, sample));
  return { graph: graphOf(block), block, listing: listingOf(outputs), runs };
}

/** How a run's outputs differ from the oracle's, or else from `others`, by more than roundings can explain. */
export function differenceOfRun(outputs: Tensors, { expected }: RandomRun, others?: Tensors): string | undefined {
  for (const [name, { tensor, error }] of Object.entries(expected)) {
    const difference = differenceOf(outputs[name], others?.[name] ?? tensor, { absolute: error });
    if (difference) return `${name}, which may be off by ${error.toPrecision(2)}: ${difference}`;
  }
  return undefined;
}
