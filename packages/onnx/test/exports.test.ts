// Patterns that PyTorch's exporter and ONNX Runtime's quantiser write.

import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { conformanceTolerance } from '@tensel/testing/conformance';
import { loadOn, oneNode, runOnnxRuntime, tensor } from '@tensel/testing/onnx-cases';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { expectOutputs, expectSameAsOnnxRuntime, scalar, seeded, vector, weight } from './helpers.ts';

const { floats, integers } = seeded(21);

describe('a list that a loop appends to', () => {
  /** Each iteration doubles a carried tensor, appends `itemOf` it to the list, and gives its sum to stack. */
  function looping({ itemOf = (_body, next) => next, join = { axis: 0 } }) {
    const [body, writer] = [new OnnxWriter(), new OnnxWriter()];
    const [iteration, condition] = [body.input('iteration', 'int64', []), body.input('go', 'bool', [])];
    const [list, state] = ['list', 'state'].map((name) => body.input(name, 'float32'));
    const next = body.node('Add', [state, state]);
    body.output(condition, 'bool').output(body.node('SequenceInsert', [list, itemOf(body, next, iteration)]));
    body.output(next).output(body.node('ReduceSum', [next], { keepdims: 0 }));
    const x = writer.input('x', 'float32');
    const first = writer.node('SequenceEmpty', []);
    writer.nodeWith('Loop', [writer.integers([2], []), '', first, x], ['items', 'last', 'sums'], { body });
    writer.output(writer.node('ConcatFromSequence', ['items'], join, 'joined'));
    writer.output('last').output('sums');
    return { bytes: writer.bytes(), inputs: { x: tensor('float32', [2, 1], [1, 3]) } };
  }

  test('is stacked along any axis', () =>
    expectOutputs(looping({ join: { axis: -1, new_axis: 1 } }), {
      joined: tensor('float32', [2, 1, 2], [2, 4, 6, 12]),
      last: tensor('float32', [2, 1], [4, 12]),
      sums: vector(8, 16),
    }));

  test('may hold tensors of different sizes, as for repeat_interleave', () => {
    const itemOf = (body, next, iteration) =>
      body.node('Expand', [next, body.node('Add', [iteration, body.integers([1])])]);
    const joined = tensor('float32', [2, 3], [2, 4, 4, 6, 12, 12]);
    return expectOutputs(looping({ itemOf, join: { axis: 1 } }), { joined });
  });
});

test('an infinite scale, which calibrating an attention mask gives, quantises NaN to the lowest value', () => {
  const operands = [vector(-Infinity, 0, Number.NaN), scalar('float32', Infinity), scalar('int8', 3)];
  const model = oneNode('QuantizeLinear', operands, {}, { outputs: ['int8'] });
  return expectOutputs(model, { y0: tensor('int8', [3], [-128, 3, -128]) });
});

test.each([
  [{ dilations: [6, 6], pads: [6, 6, 6, 6] }],
  [{ dilations: [4, 7], pads: [4, 7, 4, 7], group: 2 }],
  [{ dilations: [5, 3], pads: [10, 0, 0, 6], strides: [2, 3] }],
  [{ dilations: [9, 9], pads: [2, 9, 12, 9] }],
])('a dilated window that reaches past the input, with %j', (attributes) => {
  const weights = weight(floats([6, 4 / (attributes.group ?? 1), 3, 3]));
  return expectSameAsOnnxRuntime(oneNode('Conv', [floats([2, 4, 5, 7]), weights], attributes));
});

test.each(['CRD', 'DCR'])('a %s pixel shuffle between convolutions', (mode) => {
  const writer = new OnnxWriter();
  const planes = writer.node('Conv', [writer.input('x', 'float32'), writer.weight(floats([36, 3, 1, 1]))]);
  const shuffled = writer.node('DepthToSpace', [planes], { blocksize: 2, mode });
  writer.output(writer.node('Conv', [shuffled, writer.weight(floats([3, 9, 2, 2], 0.2))]));
  return expectSameAsOnnxRuntime({ bytes: writer.bytes(), inputs: { x: floats([2, 3, 4, 5]) } });
});

test.each([1, 7, 300].flatMap((k) => [0, 1].map((largest) => [k, largest])))(
  'the top %i of long rows with many ties, with largest %i',
  (k, largest) => {
    const operands = [integers('float32', [3, 300], -40, 40), weight(tensor('int64', [1], [k]))];
    return expectSameAsOnnxRuntime(oneNode('TopK', operands, { largest }, { outputs: ['float32', 'int64'] }));
  },
);

test.each(backends)('large products of constants run once on %s, not in every run', async (backend) => {
  const writer = new OnnxWriter();
  const square = writer.weight(floats([136, 136], 0.1));
  const table = writer.node('MatMul', [writer.node('Relu', [writer.node('MatMul', [square, square])]), square]);
  writer.output(writer.node('Add', [writer.input('x', 'float32'), table], {}, 'y'));
  const runs = [floats([136]), floats([2, 1, 1])].map((x) => ({ x }));
  const expected = await runOnnxRuntime(writer.bytes(), ...runs);
  const model = await loadOn(backend, writer.bytes());
  const kinds = [];
  for (const [index, inputs] of runs.entries()) {
    const { y } = await model.run(inputs, { onProfile: (steps) => kinds.push(...steps.map(({ kind }) => kind)) });
    expectClose(y, expected[index].y, conformanceTolerance(y.dtype));
  }
  await model.dispose();
  expect(kinds).toEqual(['map', 'map']);
});
