import { fromHalves } from '@tensel/formats';
import { broadcastTo, denseView, formats, permute, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { call, operand, sizeOf } from '@tensel/ops/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createGraph } from '../../tensel/src/index.ts';
import { getDevice } from '../src/index.ts';
import { onGpu, ownDevice, unary, watch } from './models.ts';
import { copy, expectAsReference, source, target, whole, windowOver } from './steps.ts';

const exactly = { tolerance: 0 };
/** Sums in another order may round to the next half. */
const withinAHalf = { tolerance: 2e-3 };
const everyHalf = Uint16Array.from({ length: 65536 }, (_, bits) => bits);

/** Whole numbers, which wrap in a narrow integer, at an offset inside a word. */
const numbers = (shape, format, options = {}) =>
  source(shape, { format, offset: 1, fill: whole(format === 'f16' ? 9 : 40000), ...options });

/** Runs a step whose dense output lies `offset` elements into a storage that is filled already. */
function expectAmongNeighbours(step, shape, format, options = exactly, offset = 3) {
  const length = offset + sizeOf(shape) + 2;
  const all = target([length], format);
  const output = { ...denseView(all.storage, shape), offset };
  return expectAsReference([copy(numbers([length], format), all), { ...step, output }], options);
}

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasGpu).each(['f16', 'i8', 'u8', 'i16', 'u16'])('the format %s', (format) => {
  const { type } = formats[format];
  const [x, y] = [operand(0, type), operand(1, type)];

  it('is widened from any view', async () => {
    for (const input of [
      numbers([], format),
      reverseAxis(permute(numbers([3, 7, 5], format, { constant: true }), [2, 0, 1]), 1),
      broadcastTo(numbers([3, 1], format), [2, 3, 5]),
    ]) {
      await expectAsReference(copy(input, target(input.shape, type)), exactly);
    }
  });

  it('is written densely at every offset and length, and leaves its neighbours', async () => {
    for (const shape of [[1], [2], [3, 1, 3], [5, 3, 71]]) {
      const inputs = [permute(numbers(shape.toReversed(), type, { fill: whole(40000) }), [...shape.keys()].reverse())];
      inputs.push(broadcastTo(numbers([shape.at(-1)], format), shape));
      for (const offset of [0, 1, 2, 3]) {
        await expectAmongNeighbours(
          { kind: 'map', inputs, expression: call('add', x, y) },
          shape,
          format,
          exactly,
          offset,
        );
      }
    }
  });

  it('is written in parts that share words', async () => {
    const joined = target([301, 7], format);
    const parts = [sliceAxis(joined, 1, 0, 3), sliceAxis(joined, 1, 6, 2, -2), sliceAxis(joined, 1, 3, 2, 2)];
    const steps = parts.map((part, index) => copy(numbers(part.shape, index === 0 ? type : format), part));
    await expectAsReference(steps, exactly);
  });

  it('is transposed into its output, and copied through six axes', async () => {
    await expectAsReference(copy(numbers([5, 7], format), permute(target([7, 5], format), [1, 0])), exactly);
    const input = permute(numbers([2, 3, 2, 3, 2, 5], format), [4, 2, 0, 5, 3, 1]);
    await expectAsReference(copy(input, target(input.shape, format)), exactly);
  });

  it('is reduced, scanned and ranked', async () => {
    const inputs = [numbers([3, 21, 5], format)];
    for (const operation of ['sum', 'max'])
      await expectAmongNeighbours({ kind: 'reduce', operation, inputs }, [3, 5], format);
    const long = [numbers([1, 20001, 1], format, { fill: whole(2) })];
    await expectAmongNeighbours({ kind: 'reduce', operation: 'sum', inputs: long }, [1, 1], format);
    await expectAmongNeighbours({ kind: 'scan', operation: 'sum', inputs }, [3, 21, 5], format);
    const places = type === 'i32' ? format : 'u8';
    await expectAmongNeighbours({ kind: 'reduce', operation: 'argMin', inputs }, [3, 5], places);
    await expectAmongNeighbours({ kind: 'topK', largest: true, inputs: [numbers([3, 21], format)] }, [3, 5], places);
  });

  it('is gathered, and serves as indices', async () => {
    const indexFormat = type === 'i32' ? format : 'i8';
    const fill = indexFormat.startsWith('i') ? [-1, 100, -128, 0, 7] : [199, 0, 130, 3, 3];
    for (const [from, to, constant] of [
      [format, format, true],
      [format, type, false],
      [type, format, false],
    ]) {
      const inputs = [numbers([3, 200, 3], from), numbers([5], indexFormat, { fill, constant })];
      await expectAmongNeighbours({ kind: 'gather', inputs }, [3, 5, 3], to);
    }
  });

  it.each([
    ['replace', [4, 1, -2, 0], true],
    ['sum', [2, 2, -3, 0], false],
    ['max', [4, 4, 4, 1], true],
  ])('is scattered into: %s at %j', (operation, fill, constant) => {
    const inputs = [numbers([4], 'i8', { fill, constant }), numbers([4, 3], operation === 'max' ? type : format)];
    return expectAmongNeighbours({ kind: 'scatter', operation, inputs }, [5, 3], format);
  });
});

describe.runIf(hasGpu)('halves', () => {
  const halves = (shape, options = {}) => source(shape, { format: 'f16', ...options });
  const epilogueFor = (shape, offset) => ({
    expression: call('add', call('add', operand(0, 'f32'), operand(1, 'f32')), operand(2, 'f32')),
    operands: [broadcastTo(halves([shape[1]], { constant: true }), shape), halves(shape, { offset })],
  });

  it('are widened exactly, and rounded to nearest even up to infinity, also without shader-f16', async () => {
    const values = fromHalves(everyHalf.subarray(0, 0x7c00));
    const ties = values.map((value, bits) => (value + (values[bits + 1] ?? 65536)) / 2);
    const around = [1 - 2 ** -23, 1, 1 + 2 ** -23, -1].flatMap((factor) => [...ties.map((tie) => tie * factor)]);
    const fill = [...values, ...around, -0, 1e-30, 1e30, -1e30, Infinity, -Infinity, Number.NaN];
    for (const device of [await getDevice(), await ownDevice()]) {
      await expectAsReference(copy(halves([65536], { fill: everyHalf }), target([65536])), { ...exactly, device });
      const narrowing = copy(source([fill.length], { fill }), target([fill.length], 'f16'));
      await expectAsReference(narrowing, { ...exactly, device });
    }
  });

  it('keep every bit in a copy and a gather', async () => {
    const input = halves([1, 256, 256], { fill: everyHalf, offset: 1 });
    await expectAsReference(copy(permute(input, [0, 2, 1]), target(input.shape, 'f16')), exactly);
    await expectAsReference(copy(input, reverseAxis(target(input.shape, 'f16'), 2)), exactly);
    const indices = source([256], { format: 'u8', fill: everyHalf });
    await expectAsReference({ kind: 'gather', inputs: [input, indices], output: target(input.shape, 'f16') }, exactly);
  });

  it('are rounded once by a scatter that sums', () => {
    const inputs = [source([3000], { format: 'i32', fill: () => 0 }), halves([3000, 1], { fill: () => 1 })];
    return expectAmongNeighbours({ kind: 'scatter', operation: 'sum', inputs }, [2, 1], 'f16');
  });

  it.each([
    ['vectors', 8, 12, { offset: 4 }],
    ['odd channels', 5, 7, { offset: 1 }],
    ['weights that are an input', 4, 3, { offset: 1, constant: false }],
    ['depthwise vectors', 8, 8, { offset: 4, groups: 8 }],
    ['depthwise with odd channels', 7, 7, { offset: 3, groups: 7 }],
  ])('conv: %s', (_name, channels, columns, { offset, groups = 1, constant = true }) => {
    const input = halves([1, 5, 3, channels], { offset });
    const window = windowOver(input.shape, { size: [3, 3], padding: [1, 1] });
    const weights = permute(halves([columns, channels / groups, 3, 3], { constant, offset: 1 }), [0, 2, 3, 1]);
    const step = {
      kind: 'conv',
      groups,
      window,
      inputs: [input, weights],
      epilogue: epilogueFor([15, columns], offset),
    };
    return expectAmongNeighbours(step, [15, columns], 'f16', withinAHalf, offset);
  });

  it.each([
    [8, 4],
    [5, 1],
  ])('pool of %i channels', (channels, offset) => {
    const inputs = [halves([1, 5, 7, channels], { offset })];
    const window = windowOver(inputs[0].shape, { size: [3, 3], stride: [2, 2] });
    return expectAmongNeighbours(
      { kind: 'pool', operation: 'max', window, inputs },
      [6, channels],
      'f16',
      exactly,
      offset,
    );
  });

  it('products of mixed formats write side by side', () => {
    const joined = target([5, 11], 'f16');
    const factors = [
      [halves([1, 1, 5, 8]), source([1, 1, 8, 3], { constant: true })],
      [source([1, 1, 5, 7]), halves([1, 1, 7, 3], { constant: true })],
      [halves([1, 1, 5, 9], { offset: 1 }), permute(halves([1, 1, 5, 9], { offset: 3 }), [0, 1, 3, 2])],
    ];
    const steps = factors.map((inputs, index) => {
      const output = sliceAxis(joined, 1, 3 * index, inputs[1].shape[3]);
      return { kind: 'matmul', inputs, output, epilogue: epilogueFor(output.shape, 1) };
    });
    return expectAsReference(steps, withinAHalf);
  });

  it.each([
    { kind: 'softmax', log: false },
    { kind: 'norm', centred: true, epsilon: 1e-5 },
  ])('rows: %o', (step) =>
    expectAmongNeighbours({ ...step, inputs: [halves([3, 101], { offset: 1 })] }, [3, 101], 'f16', withinAHalf),
  );

  it('are resampled', () => {
    const indices = source([3, 2], { format: 'u8', constant: true, fill: [0, 1, 2, 4, 4, 3] });
    const inputs = [halves([3, 5, 3], { offset: 1 }), indices, halves([3, 2], { constant: true })];
    return expectAmongNeighbours({ kind: 'resample', inputs }, [3, 3, 3], 'f16', withinAHalf);
  });

  it('saturate as weights and activations under precision float16', async () => {
    const graph = createGraph();
    const weights = graph.constant({ dtype: 'float32', shape: [2, 2], data: Float32Array.of(1, 0, 0, -1e6) });
    const doubled = graph.apply('add', Array(2).fill(graph.input('x', 'float32')));
    await using model = await onGpu(graph.build({ y: graph.apply('matmul', [doubled, weights]) }), {
      precision: 'float16',
    });
    const { y } = await model.run({ x: { shape: [1, 2], data: Float32Array.of(1e5, 0.5) } });
    expect([...y.data]).toEqual((await getDevice()).features.has('shader-f16') ? [65504, -65504] : [2e5, -1e6]);
  });
});

describe.runIf(hasGpu)('narrow tensors', () => {
  it.each([
    ['int8', Int8Array, (value) => -value],
    ['float16', Uint16Array, (bits) => bits ^ 0x8000],
  ])('take their own width on the GPU: %s', async (dtype, ArrayType, negate) => {
    const device = await ownDevice();
    const seen = watch(device);
    await using model = await onGpu(unary('neg', dtype), { device });
    const data = new ArrayType(2 ** 19 - 1).map((_, index) => index % 101);
    const { y } = await model.run({ x: { shape: [data.length], data } });
    expect(y.data.every((value, index) => value === negate(data[index]))).toBe(true);
    expect(Math.max(...seen.created().map(({ size }) => size))).toBe(2 ** 19 * ArrayType.BYTES_PER_ELEMENT);
  });
});
