import { call, operand, sizeOf } from '@tensel/ops/internal';
import { expect, test } from 'vitest';
import {
  broadcastTo,
  constantStorage,
  copyStep,
  createConstant,
  createStorage,
  denseView,
  permute,
  printPlan,
  sliceAxis,
  verifyPlan,
} from '../src/internal.ts';

const view = (shape, format = 'f32') => denseView(createStorage(format, sizeOf(shape)), shape);
const [x, y, between, bytes] = [view([2, 3]), view([2, 3]), view([2, 3]), view([2, 3], 'u8')];
const known = denseView(constantStorage(createConstant('f32', new Float32Array(6))), [2, 3]);
const origins = [{ name: 'test', operator: 'Test' }];

function planOf(...steps) {
  return {
    inputs: [x.storage, bytes.storage],
    outputs: [y.storage],
    steps: steps.map((step) => ({ ...step, origins })),
  };
}

const rowOf = (matrix, index) => sliceAxis(matrix, 0, index, 1);
const asBatch = (matrix) => broadcastTo(matrix, [1, 1, ...matrix.shape]);

test('a sound plan passes', () => {
  const rows = [0, 1].map((index) => copyStep(rowOf(known, index), rowOf(between, index)));
  expect(() => verifyPlan(planOf(...rows, copyStep(between, y)))).not.toThrow();
});

test.each([
  ['lies inside its storage', [copyStep({ ...x, offset: 1 }, y)]],
  ['lies inside its storage', [copyStep({ ...x, strides: [-3, 1] }, y)]],
  ['no place is written twice', [copyStep(x, { ...y, strides: [2, 1] })]],
  ['what is read has been filled', [copyStep(between, y)]],
  ['what is read has been filled', [copyStep(rowOf(x, 0), rowOf(between, 0)), copyStep(between, y)]],
  ['writers come before its readers', [copyStep(x, between), copyStep(between, y), copyStep(x, between)]],
  ['inputs and constants are not written', [copyStep(x, known)]],
  ['outputs are distinct and filled', [copyStep(rowOf(x, 0), rowOf(y, 0))]],
  ["an expression has its output's type", [copyStep(bytes, y)]],
  ["an operand has its view's type", [{ ...copyStep(x, y), inputs: [bytes] }]],
  ['inputs and output have one shape', [{ ...copyStep(x, y), inputs: [permute(x, [1, 0])] }]],
  ['the factors fit each other', [{ kind: 'matmul', inputs: [asBatch(x), asBatch(known)], output: y }]],
  ['its views are dense', [{ kind: 'softmax', log: false, inputs: [{ ...x, strides: [1, 2] }], output: y }]],
  ['its views are f32[2, 3], f32[2, 3]', [{ kind: 'softmax', log: false, inputs: [bytes], output: y }]],
])('it finds a breach of: %s', (rule, steps) => {
  expect(() => verifyPlan(planOf(...steps))).toThrow(rule);
});

test("a repeat's last iteration is checked too", () => {
  const body = [{ ...copyStep(rowOf(x, 0), rowOf(y, 0)), origins }];
  const advances = new Map([x, y].map(({ storage }) => [storage, 3]));
  const repeated = (count) => planOf({ kind: 'repeat', inputs: [x], output: y, body, count, advances });
  expect(() => verifyPlan(repeated(2))).not.toThrow();
  expect(() => verifyPlan(repeated(3))).toThrow('lies inside its storage');
});

test('a printed plan names its storages, and writes a shared part of an expression once', () => {
  const sum = call('add', operand(0, 'f32'), operand(1, 'f32'));
  const inputs = [x, broadcastTo(rowOf(known, 1), [2, 3])];
  expect(printPlan(planOf({ kind: 'map', inputs, output: y, expression: call('mul', sum, sum) })).split('\n')).toEqual([
    'in0: 6 x f32',
    'in1: 6 x u8',
    'out0: 6 x f32',
    'const0: 6 x f32',
    'out0[2, 3] = map(in0[2, 3], const0[2, 3] strides [0, 1] offset 3)  # "test"',
    '  %0 = add($0, $1); mul(%0, %0)',
  ]);
});
