import { expectClose } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { createGraph, createModel, createReferenceBackend } from '../src/index.ts';
import { recordingModel } from './plans.ts';

const random = seededRandom(2);
// Inputs and outputs are channels-last, as a convolution's are in memory, so that no step only copies.
const x = seededTensor(random, [1, 5, 4, 2]);
const channelsFirst = (graph, ref) => graph.apply('moveAxis', [ref], { from: -1, to: -3 });
const channelsLast = (graph, ref) => graph.apply('moveAxis', [ref], { from: -3, to: -1 });
const weights = seededTensor(random, [2, 2, 1, 1]);
const scalar = (graph, value, shape) => graph.constant({ dtype: 'float32', shape, data: Float32Array.of(value) });

function hardSwish(apply, y) {
  return apply('div', [apply('mul', [y, apply('clip', [apply('add', [y, 3]), 0, 6])]), 6]);
}

// Each case gives the graph's outputs from `y`, a convolution's result, and then the steps that stay.
test.each([
  ['a chain that reads its input twice', (apply, y) => ({ z: hardSwish(apply, y) }), ['conv']],
  ['a result that is an output too', (apply, y) => ({ y, z: apply('relu', [y]) }), ['conv', 'map']],
  [
    'a chain whose middle is needed',
    (apply, y) => {
      const middle = apply('relu', [y]);
      return { middle, z: apply('exp', [middle]) };
    },
    ['conv', 'map'],
  ],
  ['a second tensor', (apply, y, _, input) => ({ z: apply('add', [apply('abs', [y]), input]) }), ['conv']],
  ['a residual', (apply, y, _, input) => ({ z: apply('relu', [apply('add', [input, y])]) }), ['conv']],
  [
    'a residual that lies as the result does, and is used again',
    (apply, y, graph) => {
      const bias = graph.constant({ dtype: 'float32', shape: [2], data: Float32Array.of(1, -2) });
      const sum = apply('add', [apply('conv', [y, graph.constant(weights), bias]), y]);
      return { z: apply('mul', [apply('relu', [sum]), y]) };
    },
    ['conv', 'conv'],
  ],
  [
    'a residual without a bias',
    (apply, y, graph) => ({ z: apply('add', [y, apply('conv', [y, graph.constant(weights)])]) }),
    ['conv', 'conv'],
  ],
  ...[
    [[4], false],
    [[2, 1, 1], true],
    [[1, 2, 5, 4], false],
  ].map(([shape, fuses]) => {
    const residual = seededTensor(random, shape);
    return [
      `a residual of shape [${shape}]`,
      (apply, y, graph) => ({ z: apply('add', [y, graph.constant(residual)]) }),
      fuses ? ['conv'] : ['conv', 'map'],
    ];
  }),
  ['a result that is added to itself', (apply, y) => ({ z: apply('add', [y, y]) }), ['conv']],
  ['a residual beside another use', (apply, y, _, input) => ({ y, z: apply('add', [y, input]) }), ['conv', 'map']],
  ['truth values on the way', (apply, y) => ({ z: apply('where', [apply('less', [y, 0]), 1, y]) }), ['conv']],
  ['truth values at the end', (apply, y) => ({ z: apply('less', [apply('abs', [y]), 1]) }), ['conv']],
  [
    'a scalar with more axes than the result',
    (apply, y, graph) => ({ z: apply('max', [y, scalar(graph, 0.25, [1, 1, 1, 1, 1])]) }),
    ['conv'],
  ],
  [
    'a view of a result that is needed elsewhere',
    (apply, y) => ({ y, z: apply('neg', [apply('reshape', [y, [1, 2, 20, 1]])]) }),
    ['conv', 'map'],
  ],
  [
    'zeros of both signs',
    (apply, y) => ({
      plus: apply('div', [1, apply('mul', [apply('abs', [y]), 0])]),
      minus: apply('div', [1, apply('mul', [apply('abs', [apply('reshape', [y, [1, 2, 20, 1]])]), -0])]),
    }),
    ['conv', 'map', 'map'],
  ],
])('%s', async (_name, build, remaining) => {
  // With every result an output, no step can take another in.
  const [joined, apart] = [false, true].map((showsAll) => {
    const graph = createGraph();
    const all = {};
    const apply = (name, operands) => {
      const result = graph.apply(name, operands, {});
      all[`node${Object.keys(all).length}`] = result;
      return result;
    };
    const input = channelsFirst(graph, graph.input('x', 'float32'));
    const outputs = build(apply, apply('conv', [input, graph.constant(weights)]), graph, input);
    const shown = Object.entries(showsAll ? { ...all, ...outputs } : outputs);
    return graph.build(shown.map(([name, ref]) => [name, channelsLast(graph, ref)]));
  });
  const { model, plans } = await recordingModel(joined);
  const actual = await model.run({ x });
  const expected = await (await createModel(apart, createReferenceBackend())).run({ x });
  expect(plans[0].steps.map(({ kind }) => kind)).toEqual(remaining);
  for (const name of Object.keys(actual)) expectClose(actual[name], expected[name], { absolute: 5e-6 }, name);
});

test('a residual that does not fit is blamed on its add', async () => {
  const graph = createGraph();
  const y = graph.apply('conv', [channelsFirst(graph, graph.input('x', 'float32')), graph.constant(weights)], {});
  const sum = graph.apply('add', [y, graph.input('residual', 'float32')]);
  const model = await createModel(graph.build({ z: graph.apply('relu', [sum]) }), createReferenceBackend());
  await expect(model.run({ x, residual: seededTensor(random, [3]) })).rejects.toThrow(
    /^a add node: .* do not broadcast/,
  );
});
