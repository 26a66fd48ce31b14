// Greedy decoding with a stream. This runs in Node and in a browser page.
import { load, type Tensor } from 'tensel';
import { median, timeOnce } from './timing.ts';

export interface Generation {
  loadMs: number;
  promptMs: number;
  tokenMs: number;
  tokens: number[];
  /** The first logits after the prompt. */
  sample: number[];
}

export const PROMPT = [1, 22, 333, 4444];
const NEW_TOKENS = 8;
export const SAMPLE_LENGTH = 1000;

export function row(values: readonly number[]): Tensor {
  return { dtype: 'int64', shape: [1, values.length], data: BigInt64Array.from(values, BigInt) };
}

export async function generate(location: string, threads: number): Promise<Generation> {
  const start = performance.now();
  await using model = await load(location, { backend: 'cpu', threads });
  const loadMs = performance.now() - start;
  const stream = model.stream();
  const [tokens, times, sample] = [[], [], []] as number[][];
  const step = async (ids: readonly number[]): Promise<void> => {
    const mask = new Array(PROMPT.length + tokens.length).fill(1);
    const { shape, data } = (await stream.run({ input_ids: row(ids), attention_mask: row(mask) })).logits;
    const logits = (data as Float32Array).subarray(-shape[2]);
    if (tokens.length === 0) sample.push(...logits.subarray(0, SAMPLE_LENGTH));
    tokens.push(logits.reduce((best, value, index) => (value > logits[best] ? index : best), 0));
  };
  const promptMs = await timeOnce(() => step(PROMPT));
  while (tokens.length < NEW_TOKENS) times.push(await timeOnce(() => step(tokens.slice(-1))));
  stream.dispose();
  return { loadMs, promptMs, tokenMs: median(times), tokens, sample };
}
