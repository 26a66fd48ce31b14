// Where ONNX's text says otherwise or nothing, exporters rely on what ONNX Runtime does.
import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { oneNode, runOnnxRuntime, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { describe, expect, test } from 'vitest';

const random = seededRandom(3);
const counting = (...shape) =>
  tensor(
    'float32',
    shape,
    Array.from({ length: shape.reduce((a, b) => a * b) }, (_, index) => index),
  );
const stored = (weight) => ({ weight });

function slice(dtype, end, give) {
  const bounds = [-2, end, 0, -1].map((value) => give(tensor(dtype, [1], [value])));
  return oneNode('Slice', [counting(5), ...bounds]);
}

function stoppingLoop() {
  const [writer, body] = [new OnnxWriter(), new OnnxWriter()];
  const [counter] = [body.input('counter', 'int64', []), body.input('goesOn', 'bool', [])];
  const doubled = body.node('Add', Array(2).fill(body.input('carried', 'float32', [2])));
  body.output(body.node('Less', [counter, body.integers([1], [])]), 'bool').output(doubled);
  writer.output(writer.node('Loop', [writer.integers([9], []), '', writer.input('x', 'float32', [2])], { body }, 'y0'));
  return { bytes: writer.bytes(), inputs: { x: counting(2) } };
}

function recurrent(operator, gates, states, lengths) {
  const weights = [4, 3].map((depth) => stored(seededTensor(random, [2, 3 * gates, depth])));
  const initial = Array.from({ length: states }, () => seededTensor(random, [2, 2, 3]));
  const operands = [seededTensor(random, [3, 2, 4]), ...weights, undefined, tensor('int32', [2], lengths), ...initial];
  return oneNode(
    operator,
    operands,
    { hidden_size: 3, direction: 'bidirectional' },
    { outputs: Array(1 + states).fill('float32') },
  );
}

const halving = (mode) =>
  oneNode('Resize', [counting(1, 1, 1, 7), undefined, stored(tensor('float32', [4], [1, 1, 1, 0.5]))], {
    mode,
    coordinate_transformation_mode: 'align_corners',
  });

const CASES = {
  'a linear resize that aligns corners': [halving('linear'), [0, 3, 6]],
  'a nearest resize that aligns corners': [halving('nearest'), [0, 3, 6]],
  'a backward slice to the largest int64': [slice('int64', 2n ** 63n - 1n, stored), [3, 2, 1, 0]],
  'a backward slice to the largest int32, which a run gives': [
    slice('int32', 2 ** 31 - 1, (given) => given),
    [3, 2, 1, 0],
  ],
  'a backward slice to another large index': [slice('int64', 2 ** 40, stored), []],
  'a squeeze of no axes': [oneNode('Squeeze', [counting(1, 3, 1), stored(tensor('int64', [0], []))]), [0, 1, 2]],
  'a loop that only its body stops': [stoppingLoop(), [0, 4]],
  'a mean of large integers': [
    oneNode('ReduceMean', [tensor('int32', [3], [2e9, 2e9, 1.7e9])], {}, { outputs: ['int32'] }),
    [1.9e9],
  ],
  'an LSTM with an empty row': [recurrent('LSTM', 4, 2, [0, 2])],
  'a GRU with an empty row': [recurrent('GRU', 3, 1, [3, 0])],
  'an RNN with an empty row': [recurrent('RNN', 1, 1, [0, 1])],
};

describe.each(backends)('on %s', (backend) => {
  test.each(Object.entries(CASES))('%s', async (_name, [model, values]) => {
    const [actual, [expected]] = [await runTensel(model, backend), await runOnnxRuntime(model.bytes, model.inputs)];
    for (const [name, output] of Object.entries(expected)) expectClose(actual[name], output, near(1e-5), name);
    if (values) expect([...actual.y0.data]).toEqual(values);
  });
});
