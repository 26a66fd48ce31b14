// One model on Tensel and on its peers. This runs in Node and in a browser page.
import type { SeededModel } from '@tensel/testing/seeded-models';
import type * as Ort from 'onnxruntime-web';
import { type BackendOptions, load, type Tensor } from 'tensel';
import { timeInTurns } from './timing.ts';

export type Runtime = Pick<typeof Ort, 'InferenceSession' | 'Tensor'>;

export interface RaceResult {
  flops: number;
  /** Of the results, as a share of their L2 norm. */
  difference: number;
  milliseconds: Record<string, number>;
}

const MOST_DIFFERENCE = 1e-4;

export function relativeDifference(actual: ArrayLike<number | bigint>, expected: ArrayLike<number | bigint>): number {
  let [errors, squares] = [0, 0];
  for (let index = 0; index < expected.length; index++) {
    errors += (Number(actual[index]) - Number(expected[index])) ** 2;
    squares += Number(expected[index]) ** 2;
  }
  return actual.length === expected.length ? Math.sqrt(errors / (squares || 1)) : Infinity;
}

export function feedsFor(runtime: Runtime, inputs: Record<string, Tensor>): Record<string, Ort.Tensor> {
  const entries = Object.entries(inputs).map(([name, { dtype, data, shape }]) => [
    name,
    new runtime.Tensor(dtype, data, shape),
  ]);
  return Object.fromEntries(entries);
}

/** Compares the results first, and throws if they differ. */
export async function race(
  { bytes, inputs }: Pick<SeededModel, 'bytes' | 'inputs'>,
  threads: number,
  peers: Record<string, Runtime>,
  target: BackendOptions['target'] = 'wasm',
): Promise<RaceResult> {
  const model = await load(bytes, { backend: 'cpu', target, threads });
  let flops = 0;
  const outputs = await model.run(inputs, {
    onProfile: (profile) => {
      flops = profile.reduce((sum, entry) => sum + entry.flops, 0);
    },
  });
  const contenders: Record<string, () => unknown> = { tensel: () => model.run(inputs) };
  const sessions: Ort.InferenceSession[] = [];
  let difference = 0;
  for (const [peer, runtime] of Object.entries(peers)) {
    const session = await runtime.InferenceSession.create(bytes, { intraOpNumThreads: threads, logSeverityLevel: 3 });
    const feeds = feedsFor(runtime, inputs);
    for (const [name, { data }] of Object.entries(await session.run(feeds))) {
      difference = Math.max(difference, relativeDifference(outputs[name].data as Float32Array, data as Float32Array));
      if (!(difference <= MOST_DIFFERENCE)) throw new Error(`${name} differs from ${peer}'s by ${difference}`);
    }
    sessions.push(session);
    contenders[peer] = () => session.run(feeds);
  }
  const milliseconds = await timeInTurns(contenders);
  await Promise.all([model.dispose(), ...sessions.map((session) => session.release())]);
  return { flops, difference, milliseconds };
}
