import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { createGraph, createModel, createReferenceBackend } from '../src/index.ts';

test('the steps after a global pool are lowered again only when its shape changes', async () => {
  const random = seededRandom(3);
  const graph = createGraph();
  const mean = graph.apply('globalPool', [graph.input('x', 'float32')], { operation: 'mean' });
  const y = graph.apply('conv', [mean, graph.constant(seededTensor(random, [2, 3, 1, 1]))]);

  const reference = createReferenceBackend();
  const convolutions = [];
  const compile = (plan, note) => {
    convolutions.push(plan.steps.find(({ kind }) => kind === 'conv'));
    return reference.compile(plan, note);
  };
  const model = await createModel(graph.build({ y }), { ...reference, compile });
  for (const [batch, width] of [
    [1, 4],
    [1, 5],
    [2, 5],
    [2, 6],
  ]) {
    await model.run({ x: seededTensor(random, [batch, 3, 2, width]) });
  }
  expect(convolutions.map((step) => convolutions.indexOf(step))).toEqual([0, 0, 2, 2]);
});
