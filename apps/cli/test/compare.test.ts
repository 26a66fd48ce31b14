import { createGraph, load } from 'tensel';
import { expect, test } from 'vitest';
import { compare } from '../src/models/compare.ts';

function chain() {
  const graph = createGraph();
  let value = graph.input('x', 'float32', [1]);
  for (const name of ['first', 'second', 'third']) {
    graph.origin = { name, operator: 'Twice' };
    value = graph.apply('mul', [graph.apply('abs', [value]), 2]);
  }
  return graph.build({ y: value });
}

/** Stands for a backend that spoils the values that `spoil` picks. */
const runner = (spoil) => async (graph) => {
  await using model = await load(graph, { backend: 'reference' });
  const outputs = await model.run({ x: { data: Float32Array.of(1), shape: [1] } });
  for (const { data } of Object.values(outputs)) data[0] = spoil(data[0], graph);
  return outputs;
};

test.each([
  ['a NaN', (value) => (value >= 4 ? Number.NaN : value), false],
  ['a fault of fusion', (value, graph) => (value >= 4 && graph.outputs.length === 1 ? value + 1 : value), true],
])('%s is traced to its first node', async (_, spoil, isFused) => {
  const { nodes, departure } = await compare(chain(), runner(spoil), runner(Number), 1e-3);
  expect(nodes).toBe(3);
  expect(departure).toMatchObject({ origin: { name: 'second' }, isFused });
});

test.each([
  ['int8', 0.001, true],
  ['int8', 0.02, false],
  ['int32', 0.02, true],
])('%s values that are one apart, under a tolerance of %f', async (dtype, tolerance, departs) => {
  const graph = createGraph();
  const levels = graph.apply('quantize', [graph.input('x', 'float32', [1]), 0.01], { axis: 0, dtype });
  const { departure } = await compare(
    graph.build({ levels }),
    runner((value) => value + 1),
    runner(Number),
    tolerance,
  );
  expect(departure !== undefined).toBe(departs);
});
