// Every backend is held to the reference primitives, so these are held to small cases with evident answers.

import { call, operand, sizeOf } from '@tensel/ops/internal';
import { expectClose } from '@tensel/testing/compare';
import { expect, test } from 'vitest';
import {
  broadcastTo,
  constantStorage,
  createConstant,
  denseView,
  formats,
  permute,
  reverseAxis,
  runStep,
  sliceAxis,
} from '../src/internal.ts';

function expectRefusal(work, message) {
  expect(work).toThrow(expect.objectContaining({ code: 'invalid-input', message: expect.stringMatching(message) }));
}

function view(values, shape = [values.length], type = 'f32') {
  return denseView(constantStorage(createConstant(type, formats[type].array.from(values))), shape);
}

const blank = (shape, type) => view(Array(sizeOf(shape)).fill(0), shape, type);
const indices = (values, shape) => view(values, shape, 'i32');

function run(kind, inputs, output, settings) {
  runStep({ kind, inputs, output, ...settings }, (storage) => storage.constant.read());
  return [...output.storage.constant.read()];
}

const matrix = view([1, 2, 3, 4, 5, 6], [2, 3]);
const square = view([1, 2, 3, 4, 5, 6, 7, 8, 9], [1, 3, 3, 1]);
const window = { size: [2, 2], stride: [1, 1], dilation: [1, 1], padding: [0, 0], outputSize: [2, 2] };
const [first, second] = [operand(0, 'f32'), operand(1, 'f32')];

const ROUNDING = { absolute: 1e-6 };

test('map follows the strides of its inputs and its output', () => {
  const inputs = [reverseAxis(permute(matrix, [1, 0]), 0), broadcastTo(view([10, 20]), [3, 2])];
  const output = sliceAxis(blank([3, 3]), 1, 0, 2, 2);
  expect(run('map', inputs, output, { expression: call('add', first, second) })).toEqual([
    13, 0, 26, 12, 0, 25, 11, 0, 24,
  ]);
});

test.each([
  [{}, [5421, 6532, 8754, 9865]],
  [{ stride: [2, 2], padding: [1, 1] }, [1000, 3200, 7040, 9865]],
  [{ dilation: [2, 1], outputSize: [1, 2] }, [8721, 9832]],
  [{ padding: [-1, 0], outputSize: [1, 2] }, [8754, 9865]],
])('conv with %j', (change, expected) => {
  const inputs = [square, view([1, 10, 100, 1000], [1, 2, 2, 1])];
  expect(run('conv', inputs, blank([expected.length, 1]), { window: { ...window, ...change }, groups: 1 })).toEqual(
    expected,
  );
});

test('conv with groups, a batch and an epilogue', () => {
  const inputs = [view([1, 2, 3, 4, 5, 6, 7, 8], [2, 1, 1, 4]), view([1, 10, 100, 1000], [2, 1, 1, 2])];
  const epilogue = { expression: call('sub', first, second), operands: [broadcastTo(view([1, 300]), [2, 2])] };
  const settings = { window: { ...window, size: [1, 1], outputSize: [1, 1] }, groups: 2, epilogue };
  expect(run('conv', inputs, blank([2, 2]), settings)).toEqual([20, 4000, 64, 8400]);
});

test('pool leaves out padding, and max passes over NaN', () => {
  const padded = { ...window, stride: [2, 2], padding: [1, 1] };
  expect(run('pool', [square], blank([4, 1]), { window: padded, operation: 'sum' })).toEqual([1, 5, 11, 28]);
  const negative = view([-1, -2, NaN, -4, -5, -6, -7, -8, -9], square.shape);
  expect(run('pool', [negative], blank([4, 1]), { window: padded, operation: 'max' })).toEqual([-1, -2, -4, -5]);
});

test('matmul takes a broadcast batch and a transposed operand', () => {
  const left = view([1, 0, 0, 1, 10, 100], [1, 2, 1, 3]);
  const right = broadcastTo(permute(matrix, [1, 0]), [1, 2, 3, 2]);
  expect(run('matmul', [left, right], blank([2, 2]))).toEqual([1, 4, 321, 654]);
});

test.each([
  ['sum', [9, NaN]],
  ['mean', [3, NaN]],
  ['product', [16, NaN]],
  ['max', [4, NaN]],
  ['min', [1, NaN]],
  ['argMax', [1, 2]],
  ['argMin', [0, 1]],
])('reduce with %s', (operation, expected) => {
  const output = blank([1, 2], operation.startsWith('arg') ? 'i32' : 'f32');
  expect(run('reduce', [view([1, NaN, 4, 2, 4, 3], [1, 3, 2])], output, { operation })).toEqual(expected);
});

test('a sum of 64-bit integers is exact', () => {
  const input = view([2n ** 62n, 1n], [1, 2, 1], 'i64');
  expect(run('reduce', [input], view([0n], [1, 1], 'i64'), { operation: 'sum' })).toEqual([2n ** 62n + 1n]);
});

test('softmax does not overflow', () => {
  const input = view([1000, 1000, 0, Math.log(3)], [2, 2]);
  expectClose(run('softmax', [input], blank([2, 2]), { log: false }), [0.5, 0.5, 0.25, 0.75], ROUNDING);
  expectClose(run('softmax', [input], blank([2, 2]), { log: true }), [0.5, 0.5, 0.25, 0.75].map(Math.log), ROUNDING);
});

test('norm', () => {
  const input = view([1, 7], [1, 2]);
  expectClose(run('norm', [input], blank([1, 2]), { centred: true, epsilon: 7 }), [-0.75, 0.75], ROUNDING);
  expectClose(run('norm', [input], blank([1, 2]), { centred: false, epsilon: 0 }), [0.2, 1.4], ROUNDING);
});

test('resample', () => {
  const inputs = [
    view([1, 10, 2, 20, 4, 40], [1, 3, 2]),
    indices([0, 2, 1, 1], [2, 2]),
    view([0.75, 0.25, 1, 0], [2, 2]),
  ];
  expect(run('resample', inputs, blank([1, 2, 2]))).toEqual([1.75, 17.5, 2, 20]);
});

test('gather counts negative indices from the end, and refuses those out of range', () => {
  const gather = (list) => run('gather', [view([1, 2, 3, 4, 5, 6], [2, 3, 1]), indices(list)], blank([2, 2, 1]));
  expect(gather([-1, 0])).toEqual([3, 1, 6, 4]);
  expectRefusal(() => gather([0, 3]), /index 3 is out of range for an axis of size 3/);
  expectRefusal(() => gather([-4, 0]), /index -4/);
});

test.each(Object.entries({ replace: 2, sum: 10, product: 30, max: 5, min: 2 }))(
  'scatter with %s',
  (operation, last) => {
    expect(run('scatter', [indices([1, -1]), view([5, 2], [2, 1])], view([9, 3], [2, 1]), { operation })).toEqual([
      9,
      last,
    ]);
  },
);

test('scan', () => {
  const input = view([1, 2, 3, 4, 5, 6], [1, 3, 2]);
  expect(run('scan', [input], blank(input.shape), { operation: 'sum' })).toEqual([1, 2, 4, 6, 9, 12]);
  expect(run('scan', [input], blank(input.shape), { operation: 'product' })).toEqual([1, 2, 3, 8, 15, 48]);
});

test('topK breaks ties by index and counts NaN as the largest', () => {
  const input = view([2, NaN, 5, 2, 5], [1, 5]);
  expect(run('topK', [input], blank([1, 3], 'i32'), { largest: true })).toEqual([1, 2, 4]);
  expect(run('topK', [input], blank([1, 3], 'i32'), { largest: false })).toEqual([0, 3, 2]);
});
