import { broadcastTo, permute } from '@tensel/ir/internal';
import { call, operand, sizeOf } from '@tensel/ops/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it } from 'vitest';
import { productKernel, TILE_SHAPES } from '../src/kernels/products/choose.ts';
import { productOf } from '../src/kernels/products/product.ts';
import { canTile, tiledKernel } from '../src/kernels/products/tiled.ts';
import { suitsWinograd, winogradKernel, winogradProducts } from '../src/kernels/products/winograd.ts';
import { expectAsReference, expectKernelAsReference, source, target, windowOver } from './steps.ts';

function withEpilogue(step, instruction = 'add') {
  const { shape } = step.output;
  const [result, bias, residual] = [0, 1, 2].map((index) => operand(index, 'f32'));
  const operands = [broadcastTo(source([shape[1]], { constant: true }), shape), source(shape)];
  return { ...step, epilogue: { expression: call(instruction, call('add', result, bias), residual), operands } };
}

function conv(shape, columns, { groups = 1, format = 'f32', ...sliding }) {
  const window = windowOver(shape, sliding);
  const weights = permute(source([columns, shape[3] / groups, ...window.size], { constant: true }), [0, 2, 3, 1]);
  const output = target([shape[0] * sizeOf(window.outputSize), columns]);
  return withEpilogue({
    kind: 'conv',
    groups,
    window,
    inputs: [source(shape, { format, offset: 4 }), weights],
    output,
  });
}

function matmul(left, right, instruction?) {
  const output = target([sizeOf(left.shape.slice(0, 3)), right.shape[3]]);
  return withEpilogue({ kind: 'matmul', inputs: [left, right], output }, instruction);
}

const same = { size: [3, 3], padding: [1, 1] };

describe.runIf(hasGpu)('kernels for large products', () => {
  const { forWindows, tall, square } = TILE_SHAPES;

  it.each([
    [
      'a strided, dilated window',
      forWindows,
      1,
      conv([2, 19, 17, 20], 68, { size: [2, 3], stride: [2, 1], dilation: [1, 2], padding: [1, -1] }),
    ],
    ['a stem', square, 1, conv([1, 21, 19, 3], 8, { size: [7, 5], stride: [2, 2], padding: [3, 2] })],
    ['groups, in splits', square, 4, conv([1, 9, 9, 24], 36, { ...same, groups: 3 })],
    ['halves', square, 1, conv([1, 9, 9, 8], 4, { format: 'f16' })],
    ['constant weights', tall, 1, matmul(source([1, 1, 131, 36]), source([1, 1, 36, 72], { constant: true }))],
    [
      'batches of two inputs, in splits',
      square,
      2,
      matmul(permute(source([2, 7, 3, 40]), [0, 2, 1, 3]), source([2, 3, 40, 12])),
    ],
  ])('tiles %s', (_name, shape, splits, step) => {
    expect(canTile(step, productOf(step))).toBe(true);
    return expectKernelAsReference(
      step,
      (kernel) => tiledKernel(kernel, step, productOf(step), { ...shape, splits }),
      1e-4,
    );
  });

  it.each([
    [
      [2, 7, 9, 8],
      [1, 1],
    ],
    [
      [1, 14, 6, 20],
      [-1, 2],
    ],
  ])("takes %j through Winograd's transforms, with a padding of %j", (shape, padding) => {
    const step = conv(shape, 12, { size: [3, 3], padding });
    expect(suitsWinograd(step)).toBe(true);
    const products = winogradProducts(step);
    return expectKernelAsReference(
      step,
      (kernel) => winogradKernel(kernel, step, products, productKernel(kernel, products)),
      2e-4,
    );
  });
});

describe.runIf(hasGpu)('steps of one shape', () => {
  it('each keep their own weights, operands and epilogue', () => {
    const weights = () => source([1, 1, 8, 8], { constant: true });
    const shared = source([1, 1, 8, 8]);
    const steps = [
      matmul(source([1, 1, 8, 8]), weights()),
      matmul(source([1, 1, 8, 8]), weights()),
      matmul(source([1, 1, 8, 8]), weights(), 'mul'),
      matmul(source([1, 1, 8, 8]), permute(weights(), [0, 1, 3, 2])),
      matmul(source([1, 1, 8, 8], { format: 'f16' }), weights()),
      matmul(shared, shared),
      matmul(source([1, 1, 8, 8]), source([1, 1, 8, 8])),
    ];
    return expectAsReference(steps, { outputs: steps.map(({ output }) => output) });
  });
});
