import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { createGraph } from '../src/index.ts';
import { recordingModel } from './plans.ts';

test('the plans of every test pass through the verifier, which leaves them frozen', async () => {
  const graph = createGraph();
  const { model, plans } = await recordingModel(graph.build({ y: graph.apply('abs', [graph.input('x', 'float32')]) }));
  await model.run({ x: seededTensor(seededRandom(1), [3]) });
  expect(Object.isFrozen(plans[0].steps[0].output.storage)).toBe(true);
});
