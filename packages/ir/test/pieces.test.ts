import { call, operand, sizeOf } from '@tensel/ops/internal';
import { seededRandom } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import {
  broadcastTo,
  constantStorage,
  createConstant,
  denseView,
  flopsOf,
  piecesOf,
  runStep,
} from '../src/internal.ts';

const random = seededRandom(3);

function view(shape) {
  const data = Float64Array.from({ length: sizeOf(shape) }, random);
  return denseView(constantStorage(createConstant('f64', data)), shape);
}

function fused(step, rows, columns) {
  const operands = [broadcastTo(view([rows, 1]), [rows, columns])];
  const epilogue = { expression: call('add', operand(0, 'f64'), operand(1, 'f64')), operands };
  return { ...step, epilogue, output: view([rows, columns]) };
}

const windowOf = (outputSize) => ({ size: [3, 3], stride: [2, 2], dilation: [1, 2], padding: [1, 2], outputSize });
const conv = (input, outputSize) =>
  fused(
    { kind: 'conv', groups: 1, window: windowOf(outputSize), inputs: [view(input), view([16, 3, 3, 16])] },
    input[0] * sizeOf(outputSize),
    16,
  );

test.each([
  ['a product', fused({ kind: 'matmul', inputs: [view([2, 3, 50, 40]), view([2, 3, 40, 30])] }, 300, 30)],
  ['a convolution', conv([2, 9, 40, 16], [5, 20])],
  ['a convolution of one row', conv([1, 1, 200, 16], [1, 100])],
  [
    'a pool',
    fused({ kind: 'pool', operation: 'max', window: windowOf([30, 30]), inputs: [view([1, 60, 60, 20])] }, 900, 20),
  ],
  ['a norm', fused({ kind: 'norm', centred: true, epsilon: 0, inputs: [view([300, 500])] }, 300, 500)],
])('%s falls into short pieces that give the same result', (_name, step) => {
  const arrays = (storage) => storage.constant.read();
  const output = arrays(step.output.storage);
  runStep(step, arrays);
  const whole = Buffer.from(output.slice().buffer);
  output.fill(0);
  for (const piece of piecesOf(step)) {
    expect(flopsOf(piece)).toBeLessThanOrEqual(2 ** 16);
    runStep(piece, arrays);
  }
  expect(whole.equals(Buffer.from(output.buffer))).toBe(true);
});
