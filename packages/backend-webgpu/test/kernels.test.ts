import { broadcastTo, permute, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { call, operand, sizeOf } from '@tensel/ops/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it } from 'vitest';
import { getDevice } from '../src/index.ts';
import { copy, expectAsReference, random, source, target, whole, windowOver } from './steps.ts';

/** A bias, a residual, a factor for each row, and a ReLU. */
function epilogueFor(shape: number[]) {
  const [result, bias, residual, factor] = [0, 1, 2, 3].map((index) => operand(index, 'f32'));
  return {
    expression: call('larger', call('mul', call('add', call('add', result, bias), residual), factor), -0.5),
    operands: [
      broadcastTo(source([shape[1]], { constant: true }), shape),
      source(shape),
      broadcastTo(source([shape[0], 1]), shape),
    ],
  };
}

function conv(shape: number[], columns: number, { groups = 1, constant = true, offset = 0, ...sliding } = {}) {
  const window = windowOver(shape, sliding);
  const weights = permute(source([columns, shape[3] / groups, ...window.size], { constant }), [0, 2, 3, 1]);
  const output = target([shape[0] * sizeOf(window.outputSize), columns]);
  const inputs = [source(shape, { offset }), weights];
  return { kind: 'conv', groups, window, inputs, output, epilogue: epilogueFor(output.shape) } as const;
}

const same = { size: [3, 3], padding: [1, 1] };

describe.runIf(hasGpu)('kernels against the reference', () => {
  it.each([
    ['pointwise', [2, 5, 7, 24], 36, {}],
    ['pointwise with a split sum', [1, 1, 3, 1000], 8, {}],
    ['pointwise with odd channels', [1, 3, 5, 13], 7, {}],
    ['pointwise with a stride', [1, 7, 7, 8], 16, { stride: [2, 2] }],
    ['3x3', [2, 6, 5, 64], 40, same],
    ['a stem', [1, 17, 15, 3], 8, { size: [7, 7], stride: [2, 2], padding: [3, 3] }],
    ['one channel in and out', [1, 9, 9, 1], 1, same],
    ['dilated, with negative padding', [1, 12, 11, 8], 4, { size: [2, 3], dilation: [2, 3], padding: [-1, 2] }],
    ['grouped', [1, 5, 5, 24], 36, { ...same, groups: 3 }],
    ['grouped with odd channels', [2, 4, 5, 12], 8, { ...same, groups: 4 }],
    ['depthwise with a multiplier', [1, 5, 5, 4], 8, { ...same, groups: 4 }],
    ['an input off the alignment', [1, 4, 4, 8], 8, { ...same, offset: 3 }],
    ['weights that are an input', [1, 5, 4, 6], 5, { ...same, constant: false }],
    ['depthwise', [2, 9, 7, 24], 24, { ...same, groups: 24 }],
    ['depthwise 5x5 with a stride', [1, 9, 11, 8], 8, { size: [5, 5], stride: [2, 1], padding: [2, 2], groups: 8 }],
    ['depthwise with odd channels', [1, 6, 6, 7], 7, { ...same, dilation: [2, 2], groups: 7 }],
    ['depthwise weights that are an input', [1, 6, 6, 8], 8, { ...same, groups: 8, constant: false }],
  ])('conv: %s', (_name, shape, columns, options) =>
    expectAsReference(conv(shape, columns, options), { tolerance: 1e-4 }),
  );

  it('writes convolutions side by side into one result', () => {
    const joined = target([20, 15]);
    const parts = [
      [0, 8],
      [8, 3],
      [11, 4],
    ].map(([start, count]) => ({ ...conv([1, 4, 5, 8], count), output: sliceAxis(joined, 1, start, count) }));
    return expectAsReference(parts);
  });

  it.each([
    ['max', 8],
    ['sum', 5],
  ])('pool: %s of %i channels', (operation, channels) => {
    const window = windowOver([2, 9, 8], { ...same, stride: [2, 2] });
    const output = target([2 * sizeOf(window.outputSize), channels]);
    const inputs = [source([2, 9, 8, channels])];
    return expectAsReference({ kind: 'pool', operation, window, inputs, output, epilogue: epilogueFor(output.shape) });
  });

  it.each([
    ['constant', source([1, 1, 9, 64]), source([1, 1, 64, 12], { constant: true })],
    ['constant and odd', source([1, 1, 1, 301]), permute(source([1, 1, 37, 301], { constant: true }), [0, 1, 3, 2])],
    [
      'constant and repeated',
      source([2, 3, 5, 8]),
      broadcastTo(source([2, 1, 8, 4], { constant: true }), [2, 3, 8, 4]),
    ],
    ['attention', permute(source([2, 7, 3, 15]), [0, 2, 1, 3]), permute(source([2, 7, 3, 15]), [0, 2, 3, 1])],
    ['reversed', reverseAxis(source([1, 1, 6, 8]), 2), reverseAxis(source([1, 1, 8, 5], { constant: true }), 3)],
  ])('matmul: %s', (_name, left, right) => {
    const output = target([sizeOf(left.shape.slice(0, 3)), right.shape[3]]);
    return expectAsReference(
      { kind: 'matmul', inputs: [left, right], output, epilogue: epilogueFor(output.shape) },
      { tolerance: 1e-4 },
    );
  });

  it.each([
    ['a scalar', source([])],
    ['a transpose', permute(source([3, 17, 9], { offset: 2 }), [2, 0, 1])],
    ['six axes', permute(source([2, 3, 2, 3, 2, 5]), [4, 2, 0, 5, 3, 1])],
    ['a reversal', reverseAxis(source([5, 11]), 1)],
    ['a broadcast', broadcastTo(source([4, 1, 3]), [2, 4, 5, 3])],
  ])('map: %s', (_name, input) => expectAsReference(copy(input, target(input.shape)), { tolerance: 0 }));

  const lineShapes = [
    [3, 1, 2],
    [5, 7, 1],
    [2, 49, 40],
    [1, 3001, 3],
    [2, 20000, 1],
  ];

  it.each(['sum', 'mean', 'max', 'min', 'argMax', 'argMin'])('reduce: %s', async (operation) => {
    for (const shape of lineShapes) {
      const output = target([shape[0], shape[2]], operation.startsWith('arg') ? 'i32' : 'f32');
      const inputs = [source(shape, { fill: whole(50), offset: 1 })];
      await expectAsReference({ kind: 'reduce', operation, inputs, output });
    }
  });

  it.each(['product', 'max', 'argMin'])('reduce: %s of integers', (operation) => {
    const inputs = [source([3, 40, 2], { format: 'i32', fill: () => 2 * whole(9)() + 1 })];
    return expectAsReference({ kind: 'reduce', operation, inputs, output: target([3, 2], 'i32') });
  });

  it.each(['max', 'argMax'])('reduce: %s with NaN and infinities', (operation) => {
    const fill = [1, Number.NaN, 3, -Infinity, -Infinity, -Infinity, Number.NaN, Number.NaN, Number.NaN];
    const output = target([3, 1], operation === 'max' ? 'f32' : 'i32');
    return expectAsReference({ kind: 'reduce', operation, inputs: [source([3, 3, 1], { fill })], output });
  });

  it.each([
    { kind: 'softmax', log: false },
    { kind: 'softmax', log: true },
    { kind: 'norm', centred: true, epsilon: 1e-5 },
    { kind: 'norm', centred: false, epsilon: 1e-5 },
  ])('rows: %o', async (step) => {
    for (const shape of [
      [300, 2],
      [5, 120],
      [2, 6625],
      [3, 1],
    ]) {
      const inputs = [source(shape, { fill: () => 100 + Math.round(20 * random()) })];
      await expectAsReference({ ...step, inputs, output: target(shape) }, { tolerance: 1e-4 });
    }
  });

  it('puts a norm through an epilogue, into rows of any stride', () => {
    const joined = target([5, 30]);
    const [output, rest] = [sliceAxis(joined, 1, 3, 27), sliceAxis(joined, 1, 0, 3)];
    const norm = { kind: 'norm', centred: true, epsilon: 1e-5, inputs: [source([5, 27])], output };
    return expectAsReference([copy(source([5, 3]), rest), { ...norm, epilogue: epilogueFor(output.shape) }]);
  });

  it('resamples', () => {
    const indices = source([7, 2], { format: 'i32', constant: true, fill: () => Math.floor(random() * 5) });
    const inputs = [source([2, 5, 3]), indices, source([7, 2], { constant: true })];
    return expectAsReference({ kind: 'resample', inputs, output: target([2, 7, 3]) });
  });

  const gather = (indices) =>
    ({ kind: 'gather', inputs: [source([2, 5, 3]), indices], output: target([2, indices.shape[0], 3]) }) as const;

  it.each([true, false])('gathers, with constant indices: %s', (constant) =>
    expectAsReference(gather(source([9], { format: 'i32', constant, fill: whole(5) }))),
  );

  it('refuses an index out of range, and names it', () =>
    expect(expectAsReference(gather(source([2], { format: 'i32', fill: [1, 5] })))).rejects.toMatchObject({
      code: 'invalid-input',
      message: expect.stringContaining('index 5 is out of range'),
    }));

  it.each([
    ['replace', [1, -1, 1, 0], false],
    ['replace', [3, 0, -1, 1], true],
    ['sum', [2, 2, -3, 0], true],
    ['max', [4, 4, 4, 1], false],
  ])('scatter: %s at %j', (operation, fill, constant) => {
    const output = target([5, 3]);
    const inputs = [source([4], { format: 'i32', fill, constant }), source([4, 3])];
    return expectAsReference([copy(source([5, 3]), output), { kind: 'scatter', operation, inputs, output }]);
  });

  it.each(['sum', 'product'])('scan: %s', (operation) =>
    expectAsReference({ kind: 'scan', operation, inputs: [source([2, 9, 3])], output: target([2, 9, 3]) }),
  );

  it('leaves a long scan to the CPU', () => {
    const shape = [1, 40000, 1];
    return expectAsReference(
      { kind: 'scan', operation: 'sum', inputs: [source(shape)], output: target(shape) },
      { onCpu: [0] },
    );
  });

  it.each([true, false])('topK with ties and NaN, largest: %s', (largest) => {
    const inputs = [source([3, 50], { fill: () => (random() < 0.05 ? Number.NaN : -whole(4)()) })];
    return expectAsReference({ kind: 'topK', largest, inputs, output: target([3, 20], 'i32') });
  });

  it('splits a dispatch of more than 65,535 groups', async () => {
    const count = 65536 * 256 + 77;
    const indices = source([1], { format: 'i32', constant: true, fill: [0] });
    const spread = target([1, 1, count]);
    const ends = sliceAxis({ ...spread, shape: [count], strides: [1] }, 0, count - 1, 4097, -4096);
    const input = source([1, 1, count], { fill: new Float32Array(count).map((_, index) => index % 1021) });
    await expectAsReference(
      [{ kind: 'gather', inputs: [input, indices], output: spread }, copy(ends, target([4097]))],
      { tolerance: 0 },
    );
  });

  it('keeps halves between layers, or says that it cannot', async () => {
    const first = conv([1, 6, 6, 16], 32, same);
    const second = conv([1, 6, 6, 32], 32, { ...same, groups: 32 });
    const third = conv([1, 6, 6, 32], 7);
    const feed = (step, { output }) => ({
      ...step,
      inputs: [{ ...step.inputs[0], storage: output.storage }, step.inputs[1]],
    });
    const steps = [first, feed(second, first), feed(third, second)];
    await expectAsReference(steps, { precision: 'float16', tolerance: 1e-2 });
    const exactly = expectAsReference(steps, { precision: 'float16', tolerance: 5e-5 });
    if ((await getDevice()).features.has('shader-f16')) await expect(exactly).rejects.toThrow('values differ');
    else await exactly;
  });
});
