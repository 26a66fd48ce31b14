import { copyStep, permute } from '@tensel/ir/internal';
import { call, operand } from '@tensel/ops/internal';
import { expect, test } from 'vitest';
import { targets } from './all-targets.ts';
import { between, blank, expectAsReference, filled, onCpu } from './compare.ts';
import {
  bareAndFused,
  conv,
  denseConv,
  depthwiseConv,
  lookUp,
  many,
  map,
  matmul,
  multiplyingConv,
  norm,
  pool,
  reduce,
  row,
  same,
  scan,
  smallGroupsConv,
  thinMatmul,
} from './random-steps.ts';

test('dense and grouped convolutions', () => expectAsReference(bareAndFused(many(120, denseConv))));

test('depthwise convolutions', () => expectAsReference(bareAndFused(many(100, depthwiseConv))));

test('depthwise convolutions with several outputs for each channel', () =>
  expectAsReference(bareAndFused(many(60, multiplyingConv))));

const largeConvs = () => [
  conv([1, 9, 7], 1, 600, 75, same(1, [9, 7])),
  conv([1, 20, 21], 1, 250, 250, same(1, [20, 21])),
  conv([1, 5, 5], 1, 130, 140, same(3, [5, 5])),
  conv([2, 13, 18], 1, 33, 27, same(3, [13, 18])),
  conv([1, 30, 41], 1, 16, 16, same(3, [30, 41])),
  conv([1, 17, 16], 1, 24, 20, { ...same(3, [15, 14]), padding: [0, 0] }),
  conv([1, 60, 50], 1, 3, 17, same(5, [60, 50])),
  ...[1, 3, 4, 7].map((columns) => conv([1, 21, 22], 1, 18, columns, same(3, [21, 22]))),
  conv([2, 40, 40], 30, 1, 1, same(5, [40, 40])),
  conv([2, 40, 40], 30, 1, 3, same(3, [40, 40])),
  ...[31, 33].map((taps) =>
    conv([1, 1, 900], 21, 1, 1, { ...same(taps, [1, 900]), size: [1, taps], padding: [0, 15] }),
  ),
];

test('convolutions that take many tasks', () => expectAsReference(bareAndFused(largeConvs()), { absolute: 3e-4 }));

test('pools', () => expectAsReference(bareAndFused(many(60, pool))));

test('matrix products', () => expectAsReference(bareAndFused(many(80, matmul))));

test('products of a few rows', () => expectAsReference(bareAndFused(many(40, thinMatmul))));

test('strided maps', () => expectAsReference(many(60, map)));

test('large transpositions, alone and under a map', () => {
  const cases = [
    [
      [131, 127],
      [1, 0],
    ],
    [
      [16, 1030],
      [1, 0],
    ],
    [
      [5, 67, 50],
      [0, 2, 1],
    ],
    [
      [33, 19, 35],
      [2, 1, 0],
    ],
    [
      [40, 21, 23],
      [1, 2, 0],
    ],
  ];
  const steps = cases.flatMap(([shape, order]) => {
    const across = permute(filled(shape), order);
    const inputs = [across, filled(across.shape)];
    const expression = call('sub', operand(0, 'f32'), operand(1, 'f32'));
    return [copyStep(across, blank(across.shape)), { kind: 'map', inputs, expression, output: blank(across.shape) }];
  });
  return expectAsReference(steps, null);
});

test('convolutions of one channel', () =>
  expectAsReference(bareAndFused(many(20, () => conv([between(1, 2), between(9, 14), between(30, 60)], 1, 1, 1)))));

test('convolutions in small groups', () =>
  expectAsReference(
    bareAndFused([
      ...many(12, () => conv([between(1, 2), 5, between(3, 12)], between(4, 11), between(2, 4), between(1, 4))),
      ...many(16, smallGroupsConv),
    ]),
  ));

test('reductions and scans', () => expectAsReference([...many(150, reduce), ...many(30, scan)]));

test('softmax and normalisation', () => expectAsReference(many(60, row)));

test('normalisation with an epilogue', () => expectAsReference(bareAndFused(many(30, norm))));

test('gathers and resampling', () => expectAsReference(many(100, lookUp)));

test.each(targets)('an index out of range fails the run and is named, on $label', async (target) => {
  const inputs = [filled([1, 5, 4]), filled([3], { type: 'i32', values: [1, -6, 2] })];
  await expect(onCpu([{ kind: 'gather', inputs, output: blank([1, 3, 4]) }], 1, target)).rejects.toMatchObject({
    code: 'invalid-input',
    message: 'node "step" (Test): index -6 is out of range for an axis of size 5',
  });
});

test('work without end in sight is refused before it is planned', async () => {
  const inputs = [blank([1, 4096, 4096, 16]), blank([16, 1025, 1025, 16])];
  const step = { kind: 'conv', window: same(1025, [4096, 4096]), groups: 1, inputs, output: blank([2 ** 24, 16]) };
  await expect(onCpu([step])).rejects.toMatchObject({ code: 'limit' });
});

test.each(targets)('results are the same, bit for bit, on any number of threads, on $label', async (target) => {
  const sum = { kind: 'reduce', operation: 'sum', inputs: [filled([1, 9000, 24])], output: blank([1, 24]) };
  const steps = [...bareAndFused(largeConvs()), sum];
  const bytesOn = async (threads) =>
    Buffer.concat((await onCpu(steps, threads, target)).map(({ buffer }) => Buffer.from(buffer)));
  const alone = await bytesOn(1);
  for (const threads of [2, 3, 8]) expect((await bytesOn(threads)).equals(alone)).toBe(true);
});
