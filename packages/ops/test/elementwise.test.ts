import { expect, test } from 'vitest';
import { binary, elementwise, prelu } from '../src/index.ts';
import { binaryOperationOf } from '../src/internal.ts';
import { expectRefusal, tensor, valuesOf } from './tensors.ts';

const floats = (values, shape) => tensor('float32', values, shape);
const integers = (values, shape) => tensor('int32', values, shape);

test('operands broadcast from their last axes', () => {
  const sum = elementwise('add', floats([10, 20], [2, 1, 1]), floats([1, 2, 3], [3, 1]));
  expect(sum).toEqual(floats([11, 12, 13, 21, 22, 23], [2, 3, 1]));
  expect(elementwise('mul', floats([2], []), floats([3], []))).toEqual(floats([6], []));
  expect(elementwise('add', floats([], [2, 0]), floats([1]))).toEqual(floats([], [2, 0]));
});

test('results have the dtype of their row', () => {
  const halves = tensor('float16', [2048, 1]);
  expect(elementwise('add', halves, tensor('float16', [1]))).toEqual(tensor('float16', [2048, 2]));
  expect(elementwise('greater', halves, tensor('float16', [1]))).toEqual(tensor('bool', [1, 0]));
  expect(elementwise('where', tensor('bool', [0, 1]), tensor('int64', [1n]), tensor('int64', [2n]))).toEqual(
    tensor('int64', [2n, 1n]),
  );
  expect(elementwise('pow', floats([1.5]), tensor('int64', [2n]))).toEqual(floats([2.25]));
});

test.each([
  ['DIV', [-7, 7, -(2 ** 31)], [2, 0, -1], [-3, 0, -(2 ** 31)]],
  ['FLOORDIV', [-7, 7], [2, 0], [-4, 0]],
  ['MOD', [-7, 7, 7], [2, -2, 0], [1, -1, 7]],
  ['FLOORMOD', [-7, 7, 7], [2, -2, 0], [1, -1, 7]],
  ['ADD', [16777216, 2 ** 31 - 1], [1, 1], [16777217, -(2 ** 31)]],
  ['POW', [3, -2, 2], [19, 3, -1], [1162261467, -8, 0]],
  ['MAX_TEMP', [1, 5], [3, 3], [3, 5]],
  ['MIN_TEMP', [1, 5], [3, 3], [1, 3]],
  ['LOGICALOR', [0, 0, 5], [0, -2, 0], [0, 1, 1]],
  ['LOGICALXOR', [1, 1, 1], [1, 0, 2], [0, 1, 1]],
  ['BITWISE_AND', [12], [10], [8]],
  ['BITWISE_OR', [12], [10], [14]],
  ['BITWISE_XOR', [12], [10], [6]],
  ['LEFTSHIFT', [3], [30], [-(2 ** 30)]],
  ['RIGHTSHIFT', [-9], [1], [-5]],
])('%s on integers', (operation, a, b, expected) => {
  expect(binary(operation, integers(a), integers(b))).toEqual(integers(expected));
});

test('binary on floats: MOD truncates, comparisons give int32, and the fused ReLU drops NaN', () => {
  expect(binary('MOD', floats([-7]), floats([2]))).toEqual(floats([-1]));
  expect(binary('MUL_SILU', floats([3]), floats([0, 100]))).toEqual(floats([0, 300]));
  expect(binary('LESS', floats([1, 3]), floats([2]))).toEqual(integers([1, 0]));
  expect(binary('SUB', floats([1, 3, NaN]), floats([2]), { relu: true })).toEqual(floats([0, 1, 0]));
});

test("MNN's numbers name the operations", () => {
  expect([0, 17, 18, 19, 29].map(binaryOperationOf)).toEqual(['ADD', 'FLOORMOD', undefined, 'MOD', 'MUL_SILU']);
});

test.each([
  [undefined, [-2, -2, -3, -3, -2, -2, -3, 1]],
  [0, [-2, -2, -2, -2, -3, -3, -3, 1]],
  [-1, [-2, -3, -2, -3, -2, -3, -2, 1]],
])('prelu with slopes along axis %s', (axis, expected) => {
  const x = floats([-1, -1, -1, -1, -1, -1, -1, 1], [2, 2, 2]);
  expect(valuesOf(prelu(x, floats([2, 3]), { axis }))).toEqual(expected);
});

test.each([
  [/no element-wise operator "toString"/, () => elementwise('toString', floats([1]))],
  [/add takes 2 operands, not 1/, () => elementwise('add', floats([1]))],
  [/not float32 and int32/, () => elementwise('add', floats([1]), integers([1]))],
  [/takes integers, not float32/, () => elementwise('bitwiseNot', floats([1]))],
  [/\[2\] and \[3\] do not broadcast/, () => elementwise('add', floats([1, 2]), floats([1, 2, 3]))],
  [/has 1 values, but its shape \[2\] needs 2/, () => elementwise('neg', floats([1], [2]))],
  [/must be Float32Array, not Array/, () => elementwise('neg', { ...floats([1]), data: [1] })],
  [/operand 0 of neg is not a tensor/, () => elementwise('neg', undefined)],
  [/no binary operation "add"/, () => binary('add', floats([1]), floats([1]))],
  [/operand 1 .* is not a tensor/, () => binary('ADD', floats([1]), 2)],
  [/does not run along axis 1/, () => prelu(floats([1, 2], [1, 2]), floats([1, 2, 3]))],
  [/axis 2 is out of range/, () => prelu(floats([1, 2], [1, 2]), floats([1, 2]), { axis: 2 })],
  [/does not broadcast to/, () => prelu(floats([1, 2], [1, 2]), floats([1, 2], [2, 1]))],
])('refused: %s', (message, call) => {
  expectRefusal(call, message);
});

test('a result past the size limit is refused before it is allocated', () => {
  const list = new Float32Array(1e5);
  expectRefusal(() => elementwise('add', floats(list, [1e5, 1]), floats(list)), /1 GiB/, 'limit');
});
