import {
  blocksPerRow,
  broadcastTo,
  constantStorage,
  createConstant,
  denseView,
  type Format,
  permute,
  quantizedConstant,
  sliceAxis,
  wordsPerBlock,
} from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { backends } from '@tensel/testing/backends';
import { hasGpu } from '@tensel/testing/gpu';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createWebGpuBackend, getDevice } from '../src/index.ts';
import { productKernel, TILE_SHAPES } from '../src/kernels/products/choose.ts';
import { productOf } from '../src/kernels/products/product.ts';
import { canTile, tiledKernel } from '../src/kernels/products/tiled.ts';
import { winogradKernel, winogradProducts } from '../src/kernels/products/winograd.ts';
import {
  copy,
  expectAsReference,
  expectKernelAsReference,
  random,
  source,
  target,
  valuesOf,
  windowOver,
} from './steps.ts';

/** Chromium's software adapter takes seconds to compile each of these kernels, so most wait for `npm run test:webgpu`. */
const inFullRun = it.runIf(backends.includes('webgpu'));

const part = (format: Format, length: number, fill) =>
  createConstant(format, valuesOf(source([length], { format, fill })));

/** The first axis has the rows. Padding holds noise, and the levels start in the middle of a word. */
function quantized(
  shape,
  { bits = 4, blockSize = 32, scales = 'f32', zeros = 2 ** (bits - 1), offsets = false, codebook = false } = {},
) {
  const layout = { rows: shape[0], depth: sizeOf(shape.slice(1)), bits, blockSize };
  const blocks = layout.rows * blocksPerRow(layout);
  const levels = part('u8', 1 + 4 * blocks * wordsPerBlock(layout), () => 256 * random()).read();
  const constant = quantizedConstant({
    ...layout,
    levels: createConstant('u8', levels.subarray(1)),
    scales: part(scales, blocks, () => (2 * random() - 1) / 2 ** bits),
    zeroPoints: typeof zeros === 'number' ? zeros : part(zeros, blocks, () => random() * 2 ** bits),
    offsets: offsets ? part('f32', blocks, random) : undefined,
    codebook: codebook ? part('f32', 2 ** bits, () => 16 * random() - 8) : undefined,
  });
  return denseView(constantStorage(constant), shape);
}

function matmul(rows, matrix, format: Format = 'f32') {
  const [columns, depth] = matrix.shape;
  const right = broadcastTo(permute(matrix, [1, 0]), [1, 1, depth, columns]);
  return { kind: 'matmul', inputs: [source([1, 1, rows, depth], { format }), right], output: target([rows, columns]) };
}

function conv(weights, groups = 1) {
  const [columns, height, width, depth] = weights.shape;
  const shape = [1, 7, 6, depth * groups];
  const window = windowOver(shape, { size: [height, width], padding: [1, 1] });
  const output = target([sizeOf(window.outputSize), columns]);
  return { kind: 'conv', groups, window, inputs: [source(shape), weights], output };
}

const channelsLast = (weights) => permute(weights, [0, 2, 3, 1]);

function gather(table, rows) {
  const inputs = [denseView(table.storage, [1, ...table.shape]), source([rows.length], { format: 'i32', fill: rows })];
  return { kind: 'gather', inputs, output: target([1, rows.length, table.shape[1]]) };
}

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasGpu)('quantised constants', () => {
  inFullRun.each([
    ['a token of 4 bits', matmul(1, quantized([10, 576]))],
    ['tokens of halves', matmul(3, quantized([9, 140], { blockSize: 16, scales: 'f16', zeros: 'u8' }), 'f16')],
    ['a token in blocks of 6', matmul(1, quantized([5, 128], { bits: 2, blockSize: 6, zeros: 'f16' }))],
    ['a codebook', matmul(6, quantized([8, 72], { blockSize: 64, zeros: 0, codebook: true }))],
    ['an odd depth', matmul(5, quantized([7, 37], { bits: 8, blockSize: 37, zeros: 'f32', offsets: true }))],
    ['a part of the rows', matmul(5, sliceAxis(sliceAxis(quantized([16, 64], { bits: 2 }), 0, 4, 9), 1, 8, 40))],
    ['blocks along the columns', matmul(2, permute(quantized([132, 10], { blockSize: 4 }), [1, 0]))],
    ['a window in groups', conv(quantized([8, 3, 2, 8], { blockSize: 16 }), 2)],
    ['a window with its channels first', conv(channelsLast(quantized([6, 5, 3, 3], { bits: 8, offsets: true })), 2)],
    ['a depthwise window', conv(channelsLast(quantized([8, 1, 3, 3], { bits: 8, blockSize: 9 })), 8)],
    ['a gather', gather(quantized([11, 40], { scales: 'f16', zeros: 'u8' }), [10, 0, -4])],
    ['a copy', copy(permute(quantized([3, 5], { bits: 2, blockSize: 3 }), [1, 0]), target([5, 3]))],
  ])('decodes %s', (_name, step) => expectAsReference(step, { tolerance: 1e-4 }));

  inFullRun.each([
    ['a matrix', 2, matmul(70, quantized([68, 100], { zeros: 'u8' }))],
    ['a window', 1, conv(channelsLast(quantized([8, 20, 2, 3], { bits: 8, offsets: true })))],
  ])('tiles %s', (_name, splits, step) => {
    expect(canTile(step, productOf(step))).toBe(true);
    const write = (kernel) => tiledKernel(kernel, step, productOf(step), { ...TILE_SHAPES.square, splits });
    return expectKernelAsReference(step, write, 1e-4);
  });

  inFullRun("takes them through Winograd's transforms", () => {
    const step = conv(channelsLast(quantized([12, 8, 3, 3])));
    const products = winogradProducts(step);
    const write = (kernel) => winogradKernel(kernel, step, products, productKernel(kernel, products));
    return expectKernelAsReference(step, write, 2e-4);
  });

  it('tells apart steps that differ only in how their weights are stored', () => {
    const steps = [{}, {}, { zeros: 7 }].map((options) => matmul(5, quantized([4, 32], options)));
    steps.push(matmul(5, source([4, 32], { constant: true })));
    return expectAsReference(steps, { tolerance: 1e-4, outputs: steps.map(({ output }) => output) });
  });

  it('uploads a table once for a gather and a product, at its packed size, and never decodes it', async () => {
    const table = quantized([1024, 576]);
    const steps = [gather(table, [1]), matmul(1, table)].map((step) => ({ ...step, origins: [] }));
    const inputs = [steps[0].inputs[1].storage, steps[1].inputs[0].storage];
    const decode = vi.spyOn(table.storage.constant, 'read');
    const create = vi.spyOn(await getDevice(), 'createBuffer');
    const backend = await createWebGpuBackend();
    const program = await backend.compile(
      { inputs, outputs: steps.map(({ output }) => output.storage), steps },
      () => {},
    );
    program.dispose();
    await backend.dispose();
    expect(decode).not.toHaveBeenCalled();
    // A block of 32 has 16 bytes of levels, and a scale.
    expect(create.mock.calls.map(([{ size }]) => size).filter((size) => size > 2 ** 13)).toEqual([1024 * 18 * 20]);
  });
});
