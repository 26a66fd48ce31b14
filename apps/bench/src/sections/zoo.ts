import { mnnBenchmarkModel, mnnBenchmarkNames } from '@tensel/testing/mnn-benchmarks';
import { load } from 'tensel';
import { relativeDifference } from '../race.ts';
import { printTable } from '../table.ts';
import { timeInTurns } from '../timing.ts';

/** No peer reads these files from JavaScript, so the reference backend checks the results. */
export async function benchZoo(): Promise<void> {
  const rows = [];
  for (const name of mnnBenchmarkNames()) {
    const { bytes, inputs } = mnnBenchmarkModel(name);
    const [one, two] = await Promise.all([1, 2].map((threads) => load(bytes, { backend: 'cpu', threads })));
    const reference = await load(bytes, { backend: 'reference' });
    const [[actual], [expected]] = [await two.run(inputs), await reference.run(inputs)].map(Object.values);
    const difference = relativeDifference(actual.data, expected.data);
    if (!(difference < 1e-4)) throw new Error(`${name} differs from the reference by ${difference}`);
    const times = await timeInTurns({ '1 thread': () => one.run(inputs), '2 threads': () => two.run(inputs) });
    await Promise.all([one, two, reference].map((model) => model.dispose()));
    rows.push({ Model: name, ...times, Difference: difference.toExponential(0) });
  }
  printTable("MNN's benchmark networks with seeded weights, median ms.", rows);
}
