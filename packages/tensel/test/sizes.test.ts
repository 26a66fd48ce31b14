import { backends } from '@tensel/testing/backends';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { createGraph, load } from 'tensel';
import { describe, expect, test } from 'vitest';

const random = seededRandom(5);
const [spread, squeeze, excite] = [
  [6, 3, 3, 3],
  [2, 6, 1, 1],
  [6, 2, 1, 1],
].map((shape) => seededTensor(random, shape, 0.5));

/** `head` gives the outputs from a convolution's result and its mean over each plane. */
function pooling(head) {
  const graph = createGraph();
  const apply = graph.apply.bind(graph);
  const conv = (input, weights, attributes) => apply('conv', [input, graph.constant(weights)], attributes);
  const y = conv(graph.input('x', 'float32'), spread, { padding: 'same-upper' });
  return graph.build(head({ apply, conv, y, mean: apply('globalPool', [y], { operation: 'mean' }) }));
}

const heads = {
  'a gate on the channels': ({ apply, conv, y, mean }) => ({
    z: apply('mul', [y, apply('sigmoid', [conv(apply('relu', [conv(mean, squeeze)]), excite)])]),
  }),
  'a pool that is an output too': ({ apply, conv, mean }) => ({
    mean,
    again: apply('reshape', [mean, [-1]]),
    z: conv(mean, squeeze),
  }),
  'shapes of both the pool and the planes': ({ apply, y, mean }) => ({
    count: apply('mul', [apply('shape', [mean]), 2]),
    sum: apply('add', [apply('shape', [mean]), apply('shape', [y])]),
  }),
  'a stage that ends after the pool': ({ apply, conv, y, mean }) => ({
    found: apply('nonZero', [apply('relu', [y])]),
    z: conv(mean, squeeze),
  }),
  'a reduction that keeps the changing axis': ({ apply, y }) => ({
    z: apply('softmax', [apply('reduce', [y, [1, 2]], { operation: 'max' })], { axis: -1 }),
  }),
};

// Planes change, then the batch; one pixel needs no pooling; and the first size comes back with a plan of its own.
const SHAPES = [
  [1, 3, 5, 8],
  [1, 3, 5, 9],
  [1, 3, 7, 9],
  [2, 3, 7, 9],
  [2, 3, 4, 4],
  [1, 3, 1, 1],
  [1, 3, 6, 6],
  [1, 3, 5, 8],
];

describe.each(backends)('%s', (backend) => {
  test.each(Object.keys(heads))('earlier sizes leave no trace in %s', async (name) => {
    const model = await load(pooling(heads[name]), { backend });
    for (const shape of SHAPES) {
      const inputs = { x: seededTensor(random, shape) };
      const fresh = await load(pooling(heads[name]), { backend });
      const outputs = await model.run(inputs);
      expect(outputs).toEqual(await fresh.run(inputs));
      for (const { data } of Object.values(outputs)) data.reverse();
      await fresh.dispose();
    }
    await model.dispose();
  });
});
