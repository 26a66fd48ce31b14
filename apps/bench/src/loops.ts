// Runs a model as people do, on Tensel or on a peer: a new length each time, or a prompt and then token after token.
import type * as Ort from 'onnxruntime-web';
import type { Model, Tensor } from 'tensel';
import type { Architecture, Builder, InputRecipe } from './architectures.ts';
import { feedsFor, type Runtime, relativeDifference } from './race.ts';
import { median, timeOnce } from './timing.ts';

export type Inputs = Record<string, Tensor>;
/** Gives the first output's values. A decoder's cache is fed back inside. */
export type Step = (inputs: Inputs) => Promise<Tensor>;

export const PROMPT_TOKENS = 64;
const [SHORTEST, LONGEST] = [8, 64];
export const LENGTHS = LONGEST - SHORTEST + 1;
export const WARM_UP_RUNS = 2;
const MOST_DIFFERENCE = 2e-4;

export const isDecoder = ({ loop }: Pick<Architecture, 'loop'>): boolean => loop === 'llama' || loop === 'whisper';
const isCache = ({ name }: InputRecipe): boolean => name.startsWith('past_key_values.');

/** The inputs of each run in turn. Only the first has a cache. Whisper's export takes one token at a time. */
export function scriptOf(model: Architecture, builder: Builder, runs: number, prompt = PROMPT_TOKENS): Inputs[] {
  const recipeAt = (recipe: InputRecipe, run: number): InputRecipe & { start?: number } => {
    const { name, shape } = recipe;
    // 23 and the number of lengths have no common factor, so each length comes once before any comes again.
    if (model.loop === 'lengths') return { ...recipe, shape: [1, SHORTEST + ((23 * run) % LENGTHS)] };
    if (model.loop !== 'llama') return recipe;
    if (isCache(recipe)) return { ...recipe, shape: shape.with(2, 0) };
    const [past, count] = run === 0 ? [0, prompt] : [prompt + run - 1, 1];
    return { ...recipe, shape: [1, name === 'attention_mask' ? past + count : count], start: past };
  };
  return Array.from({ length: runs }, (_, run) => {
    const recipes = model.inputs.filter((recipe) => run === 0 || !isCache(recipe));
    return Object.fromEntries(
      recipes.map((recipe, seed) => [recipe.name, builder.tensor(recipeAt(recipe, run), 1000 * run + seed)]),
    );
  });
}

export function tenselSteps(model: Model, architecture: Pick<Architecture, 'loop'>): Step {
  const runner: Pick<Model, 'run'> | ReturnType<Model['stream']> = isDecoder(architecture) ? model.stream() : model;
  return async (inputs) => (await runner.run(inputs))[model.outputs[0].name];
}

export function peerSteps(runtime: Runtime, session: Ort.InferenceSession): Step {
  const feeds: Record<string, Ort.Tensor> = {};
  return async (inputs) => {
    const outputs = await session.run(Object.assign(feeds, feedsFor(runtime, inputs)));
    for (const [name, tensor] of Object.entries(outputs)) {
      if (name.startsWith('present.')) feeds[name.replace('present.', 'past_key_values.')] = tensor;
    }
    const { type, dims, data } = outputs[session.outputNames[0]];
    return { dtype: type, shape: [...dims], data } as Tensor;
  };
}

/** The median milliseconds of each. They alternate run by run, so both meet the same machine and the same cache length. */
export async function raceSteps(
  name: string,
  steps: readonly Step[],
  script: readonly Inputs[],
  tolerance = MOST_DIFFERENCE,
): Promise<number[]> {
  const times = steps.map((): number[] => []);
  for (const inputs of script) {
    const results: Float32Array[] = [];
    for (const [index, step] of steps.entries()) {
      times[index].push(await timeOnce(async () => results.push((await step(inputs)).data as Float32Array)));
    }
    const difference = relativeDifference(results[0], results[1]);
    if (!(difference <= tolerance)) throw new Error(`${name} differs from the peer's result by ${difference}`);
  }
  return times.map((list) => median(list.slice(WARM_UP_RUNS)));
}
