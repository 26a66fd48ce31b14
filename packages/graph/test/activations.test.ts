import { expectClose } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { createGraph, createModel, createReferenceBackend } from '../src/index.ts';
import { attachActivations } from '../src/passes/attach-activations.ts';

const random = seededRandom(2);
const x = seededTensor(random, [1, 2, 5, 4]);
const weights = seededTensor(random, [2, 2, 1, 1]);
const scalar = (graph, value, shape) => graph.constant({ dtype: 'float32', shape, data: Float32Array.of(value) });

function hardSwish(apply, y) {
  return apply('div', [apply('mul', [y, apply('clip', [apply('add', [y, 3]), 0, 6])]), 6]);
}

// Each case gives the graph's outputs from `y`, a convolution's result, and then the operators that stay.
test.each([
  ['a chain that reads its input twice', (apply, y) => ({ z: hardSwish(apply, y) }), ['conv']],
  ['a result that is an output too', (apply, y) => ({ y, z: apply('relu', [y]) }), ['conv', 'relu']],
  [
    'a chain whose middle is needed',
    (apply, y) => {
      const middle = apply('relu', [y]);
      return { middle, z: apply('exp', [middle]) };
    },
    ['conv', 'exp'],
  ],
  ['a second tensor', (apply, y, _, input) => ({ z: apply('add', [apply('abs', [y]), input]) }), ['conv', 'add']],
  ['a residual', (apply, y, _, input) => ({ z: apply('relu', [apply('add', [input, y])]) }), ['conv']],
  [
    'a residual that lies as the result does, and is used again',
    (apply, y, graph) => {
      const bias = graph.constant({ dtype: 'float32', shape: [2], data: Float32Array.of(1, -2) });
      const sum = apply('add', [apply('conv', [y, graph.constant(weights), bias]), y]);
      return { z: apply('mul', [apply('relu', [sum]), y]) };
    },
    ['conv', 'conv', 'mul'],
  ],
  [
    'a residual without a bias',
    (apply, y, graph) => ({ z: apply('add', [y, apply('conv', [y, graph.constant(weights)])]) }),
    ['conv', 'conv'],
  ],
  ...[[4], [2, 1, 1], [1, 2, 5, 4], [3, 1, 2, 5, 4]].map((shape) => {
    const residual = seededTensor(random, shape);
    return [
      `a residual of shape [${shape}]`,
      (apply, y, graph) => ({ z: apply('add', [y, graph.constant(residual)]) }),
      ['conv'],
    ];
  }),
  ['a result that is added to itself', (apply, y) => ({ z: apply('add', [y, y]) }), ['conv']],
  ['a residual beside another use', (apply, y, _, input) => ({ y, z: apply('add', [y, input]) }), ['conv', 'add']],
  ['truth values on the way', (apply, y) => ({ z: apply('where', [apply('less', [y, 0]), 1, y]) }), ['conv']],
  ['truth values at the end', (apply, y) => ({ z: apply('less', [apply('abs', [y]), 1]) }), ['conv', 'less']],
  [
    'a scalar with more axes than the result',
    (apply, y, graph) => ({ z: apply('max', [y, scalar(graph, 0.25, [1, 1, 1, 1, 1])]) }),
    ['conv'],
  ],
  [
    'a view of a result that is needed elsewhere',
    (apply, y) => ({ y, z: apply('neg', [apply('reshape', [y, [2, 20]])]) }),
    ['conv', 'reshape'],
  ],
  [
    'zeros of both signs',
    (apply, y) => ({
      plus: apply('div', [1, apply('mul', [apply('abs', [y]), 0])]),
      minus: apply('div', [1, apply('mul', [apply('abs', [apply('reshape', [y, [40]])]), -0])]),
    }),
    ['conv', 'abs', 'mul', 'div', 'reshape'],
  ],
])('%s', async (_name, build, remaining) => {
  // With every result an output, no node can take another in.
  const [joined, apart] = [false, true].map((showsAll) => {
    const graph = createGraph();
    const all = {};
    const apply = (name, operands) => {
      const result = graph.apply(name, operands, {});
      all[`node${Object.keys(all).length}`] = result;
      return result;
    };
    const input = graph.input('x', 'float32');
    const outputs = build(apply, apply('conv', [input, graph.constant(weights)]), graph, input);
    return graph.build(showsAll ? { ...all, ...outputs } : outputs);
  });
  expect(attachActivations(joined).map((node) => node.operator)).toEqual(remaining);
  expect(attachActivations(apart)).toEqual(apart.nodes);
  const [actual, expected] = await Promise.all(
    [joined, apart].map(async (graph) => (await createModel(graph, createReferenceBackend())).run({ x })),
  );
  for (const name of Object.keys(actual)) expectClose(actual[name], expected[name], { absolute: 5e-6 }, name);
});

test('a residual that does not fit is blamed on its add', async () => {
  const graph = createGraph();
  const y = graph.apply('conv', [graph.input('x', 'float32'), graph.constant(weights)], {});
  const sum = graph.apply('add', [y, graph.input('residual', 'float32')]);
  const model = await createModel(graph.build({ z: graph.apply('relu', [sum]) }), createReferenceBackend());
  await expect(model.run({ x, residual: seededTensor(random, [3]) })).rejects.toThrow(
    /^a add node: .* do not broadcast/,
  );
});
