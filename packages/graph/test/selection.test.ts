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

test('no index fits an empty axis', async () => {
  const table = { dtype: 'float32', shape: [0, 4], data: new Float32Array() };
  const indices = { dtype: 'int32', shape: [1], data: Int32Array.of(0) };
  await expect(
    runGraph('reference', [table, indices], (graph, refs) => [graph.apply('gather', refs, { axis: 0 })]),
  ).rejects.toMatchObject({ code: 'invalid-input', message: expect.stringContaining('an index is out of range') });
});
