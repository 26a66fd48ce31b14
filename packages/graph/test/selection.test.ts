import { runGraph } from '@tensel/testing/run-graph';
import { expect, test } from 'vitest';

test('a NaN does not keep equal values apart, and all NaNs are one last value', async () => {
  const data = Float32Array.of(2, Number.NaN, 1, 2, Number.NaN, 1);
  const results = await runGraph('reference', [{ dtype: 'float32', shape: [6], data }], (graph, refs) =>
    graph.applyAll('unique', refs, { sorted: true }),
  );
  expect(results.map(({ data }) => Array.from(data, Number))).toEqual([
    [2, 0, 1],
    [1, 2, 0, 1, 2, 0],
    [2, 2, 2],
  ]);
});
