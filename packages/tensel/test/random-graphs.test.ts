// TENSEL_FUZZ_SEED is the first seed, and TENSEL_TEST_RUNS the count of graphs.
import { backends } from '@tensel/testing/backends';
import { expectSame } from '@tensel/testing/compare';
import { differenceOfRun, randomCase } from '@tensel/testing/random-graphs';
import { expect, test } from 'vitest';
import { load, type Tensor } from '../src/index.ts';

const firstSeed = Number(process.env.TENSEL_FUZZ_SEED ?? 1);
const count = Number(process.env.TENSEL_TEST_RUNS ?? (backends.includes('webgpu') ? 40 : 100));
const seeds = Array.from({ length: count }, (_, index) => firstSeed + index);

/** All runs end before any is checked, so that a later one that changes an earlier one's results shows. */
async function outputsOn(backend, { graph, runs }) {
  await using model = await load(graph, { backend, threads: 1 });
  const outputs = [];
  for (const { inputs } of runs) {
    const before = structuredClone(inputs);
    outputs.push(await model.run(inputs));
    for (const name of Object.keys(inputs)) expectSame(inputs[name], before[name], `input ${name} has changed`);
  }
  return outputs;
}

test.each(seeds)('the graph of seed %i', async (seed) => {
  const random = await randomCase(seed);
  let onReference: Record<string, Tensor>[] | undefined;
  for (const backend of new Set(['reference', ...backends])) {
    const fail = (problem) => expect.fail(`On ${backend}, ${problem}\n${random.listing}`);
    const outputs = await outputsOn(backend, random).catch((error) => fail(error.stack));
    for (const [index, run] of random.runs.entries()) {
      const shapes = Object.entries(run.inputs).map(([name, { shape }]) => `${name} [${shape}]`);
      const label = `run ${index} (${shapes.join(', ')})`;
      const fromOracle = differenceOfRun(outputs[index], run);
      if (fromOracle) fail(`${label} differs from its nodes run one by one at ${fromOracle}`);
      const fromReference = onReference && differenceOfRun(outputs[index], run, onReference[index]);
      if (fromReference) fail(`${label} differs from reference at ${fromReference}`);
    }
    onReference ??= outputs;
  }
});
