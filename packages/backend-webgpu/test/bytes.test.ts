import { broadcastTo, type Format, lowestOf, permute, sliceAxis } from '@tensel/ir/internal';
import { call, castExpression, literal, operand, sizeOf } from '@tensel/ops/internal';
import { backends } from '@tensel/testing/backends';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it } from 'vitest';
import { TILE_SHAPES } from '../src/kernels/products/choose.ts';
import { productOf } from '../src/kernels/products/product.ts';
import { canTile, tiledKernel } from '../src/kernels/products/tiled.ts';
import { expectAsReference, expectKernelAsReference, random, source, target, whole, windowOver } from './steps.ts';

/** Chromium's software adapter takes seconds to compile each of these kernels, so most wait for `npm run test:webgpu`. */
const inFullRun = it.runIf(backends.includes('webgpu'));

const anyOf = (format: Format) => () => lowestOf(format) + Math.floor(256 * random());
const bytes = (shape, format, options = {}) => source(shape, { format, fill: anyOf(format), ...options });
const same = { size: [3, 3], padding: [1, 1] };

/** `symmetric` gives constants that need no correction; `uniform` gives other constants; `inputs` come with the run. */
function zeroPointsFor([left, right], columns, kind) {
  return [left, right].map(({ storage: { format } }, index) => {
    const fill = kind === 'symmetric' ? () => lowestOf(format) + 128 : anyOf(format);
    const own = source(index === 1 && kind !== 'uniform' ? [columns] : [], {
      format,
      fill,
      constant: kind !== 'inputs',
    });
    return index === 0 ? own : broadcastTo(own, [columns]);
  });
}

function matmul(left, right, zeros = 'inputs') {
  const columns = right.shape[3];
  const output = target([sizeOf(left.shape.slice(0, 3)), columns], 'i32');
  return { kind: 'matmul', inputs: [left, right, ...zeroPointsFor([left, right], columns, zeros)], output };
}

function conv(input, columns, { groups = 1, format = 'i8', constant = true, zeros = 'inputs', ...sliding }) {
  const window = windowOver(input.shape, sliding);
  const weights = permute(
    bytes([columns, input.shape[3] / groups, ...window.size], format, { constant }),
    [0, 2, 3, 1],
  );
  const output = target([input.shape[0] * sizeOf(window.outputSize), columns], 'i32');
  const inputs = [input, weights, ...zeroPointsFor([input, weights], columns, zeros)];
  return { kind: 'conv', groups, window, inputs, output };
}

/** Scales by a power of two for each column, adds bytes, and clamps to bytes. So it rounds alike everywhere. */
function requantized(step, format: Format, scale: number) {
  const { shape } = step.output;
  const [result, scales, residual] = [operand(0, step.inputs[0].storage.type), operand(1, 'f32'), operand(2, 'i32')];
  const scaled = call('mul', castExpression(result, 'float32'), scales);
  const level = call('add', castExpression(call('roundEven', scaled), 'int32'), residual);
  const [lowest, highest] = [0, 255].map((above) => literal(lowestOf(format) + above, 'i32'));
  const operands = [
    broadcastTo(source([shape[1]], { constant: true, fill: () => scale * 2 ** whole(1)() }), shape),
    bytes(shape, format),
  ];
  const expression = call('smaller', call('larger', level, lowest), highest);
  return { ...step, output: target(shape, format), epilogue: { expression, operands } };
}

const weights = (depth, columns, format = 'i8') => bytes([1, 1, depth, columns], format, { constant: true });

describe.runIf(hasGpu)('steps on bytes', () => {
  const pool = (input, sliding) => {
    const window = windowOver(input.shape, sliding);
    const output = target([sizeOf(window.outputSize), input.shape[3]], input.storage.format);
    return { kind: 'pool', operation: 'max', window, inputs: [input], output };
  };

  inFullRun.each([
    ['rows that start anywhere in a word', matmul(bytes([1, 1, 7, 37], 'u8', { offset: 3 }), weights(37, 5, 'u8'))],
    [
      'rows of whole vectors',
      requantized(matmul(bytes([1, 1, 9, 48], 'u8'), weights(48, 8), 'symmetric'), 'u8', 2 ** -10),
    ],
    ['batches of two inputs', matmul(bytes([2, 3, 5, 12], 'i8'), permute(bytes([2, 3, 7, 12], 'u8'), [0, 1, 3, 2]))],
    ['one token', requantized(matmul(bytes([1, 1, 1, 148], 'u8'), weights(148, 7), 'uniform'), 'i8', 2 ** -12)],
    ['three tokens', matmul(bytes([1, 1, 3, 2064], 'i8', { offset: 16 }), weights(2064, 12, 'u8'))],
    ['a stem', conv(bytes([2, 9, 8, 3], 'u8'), 8, { ...same, stride: [2, 2], zeros: 'columns' })],
    [
      'groups',
      requantized(conv(bytes([1, 5, 6, 18], 'i8'), 9, { ...same, groups: 3, constant: false }), 'u8', 2 ** -10),
    ],
    ['a depthwise window', requantized(conv(bytes([1, 6, 5, 8], 'u8'), 8, { ...same, groups: 8 }), 'u8', 2 ** -8)],
    [
      'an odd depthwise window',
      conv(bytes([1, 6, 5, 3], 'i8'), 3, { ...same, groups: 3, format: 'u8', constant: false }),
    ],
    ['a pool that lies partly outside', pool(bytes([1, 5, 5, 8], 'i8'), { size: [2, 2], padding: [2, 1] })],
    ['an odd pool', pool(bytes([1, 5, 5, 3], 'u8'), same)],
  ])('does %s', (_name, step) => expectAsReference(step));

  inFullRun.each([1, 5])('sums the extremes of %i rows exactly, until they wrap', (rows) => {
    const depth = 33_040;
    const filled = (shape, format, value, constant = false) => source(shape, { format, constant, fill: () => value });
    const step = (left, leftZero, right, rightZero) => ({
      kind: 'matmul',
      inputs: [
        filled([1, 1, rows, depth], 'u8', left),
        filled([1, 1, depth, 4], 'i8', right, true),
        filled([], 'u8', leftZero),
        filled([4], 'i8', rightZero),
      ],
      output: target([rows, 4], 'i32'),
    });
    const steps = [step(255, 0, -128, 0), step(0, 255, 127, -128), step(255, 0, 127, -128), step(0, 128, -128, 127)];
    return expectAsReference(steps, { outputs: steps.map(({ output }) => output) });
  });

  it('tells apart steps that differ only in their constant zero points', () => {
    const steps = ['symmetric', 'columns'].map((zeros) => {
      const step = matmul(bytes([1, 1, 5, 8], 'i8'), weights(8, 4), zeros);
      return { ...step, inputs: step.inputs.with(2, source([], { format: 'i8', constant: true, fill: [3] })) };
    });
    return expectAsReference(steps, { outputs: steps.map(({ output }) => output) });
  });

  inFullRun.each([
    [
      'a window',
      'forWindows',
      1,
      true,
      requantized(conv(bytes([1, 9, 8, 32], 'u8'), 68, { ...same, zeros: 'symmetric' }), 'u8', 2 ** -12),
    ],
    ['a stem without a packed dot product', 'square', 1, false, conv(bytes([1, 9, 9, 6], 'u8'), 8, same)],
    [
      'two inputs, in splits',
      'square',
      2,
      true,
      matmul(sliceAxis(bytes([1, 2, 70, 151], 'i8'), 3, 1, 150), bytes([1, 2, 150, 12], 'u8')),
    ],
  ])('tiles %s', (_name, shape, splits, hasPackedDot, step) => {
    expect(canTile(step, productOf(step))).toBe(true);
    const write = (kernel) => tiledKernel(kernel, step, productOf(step), { ...TILE_SHAPES[shape], splits });
    return expectKernelAsReference(step, write, 0, hasPackedDot);
  });
});

describe.runIf(hasGpu)('epilogues from floats to bytes', () => {
  // Each row has a mean square of 4, so that its norm is exact.
  const rows = (shape) => source(shape, { fill: () => (random() < 0.5 ? -2 : 2) });
  const norm = (shape) => ({ kind: 'norm', centred: false, epsilon: 0, inputs: [rows(shape)], output: target(shape) });
  const product = {
    kind: 'matmul',
    inputs: [rows([1, 1, 6, 8]), source([1, 1, 8, 4], { constant: true, fill: whole(9) })],
    output: target([6, 4]),
  };

  it.each([
    ['a norm of whole words', requantized(norm([3, 264]), 'u8', 32)],
    ['an odd norm', requantized(norm([3, 7]), 'i8', 32)],
    ['a product', requantized(product, 'i8', 0.5)],
  ])('follows %s', (_name, step) => expectAsReference(step));
});
