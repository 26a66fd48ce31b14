import { runGraph } from '@tensel/testing/run-graph';
import { expect, test } from 'vitest';

const floats = (shape, values) => ({ dtype: 'float32', shape, data: new Float32Array(values) });

function detect(batch) {
  const repeated = (values) => floats([batch, values.length], new Array(batch).fill(values).flat());
  const inputs = [repeated([0, 0, 0, 0]), repeated([0.25, 0.75]), floats([1, 2, 4], [0, 0, 1, 1, 1, 1, 1, 1])];
  const choosing = { classes: 2, limit: 1, maxOverlap: 0.5, minScore: 0.5, minObjectness: 0 };
  return runGraph('reference', inputs, (graph, refs) => [graph.apply('detectByClass', refs, choosing)]);
}

test('a detector whose rows name no image refuses a batch, and does not drop its later images', async () => {
  const [found] = await detect(1);
  expect([...found.data]).toEqual([1, 0.75, 0, 0, 1, 1]);
  await expect(detect(2)).rejects.toThrow("are not one image's");
});
