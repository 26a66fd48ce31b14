import { asWeights, broadcastTo, constantStorage, createConstant, denseView, permute } from '@tensel/ir/internal';
import { near } from '@tensel/testing/compare';
import { describe, expect, test } from 'vitest';
import { createCpuBackend } from '../src/index.ts';
import { blank, expectAsReference, filled, onCpu, planOf } from './compare.ts';
import { interpreterTarget } from './interpreter.ts';
import {
  compactConv,
  compactMatmul,
  halfStorage,
  integers,
  lookUpIn,
  onBytes,
  quantizedStorage,
  RANGES,
  requantized,
} from './random-quantized.ts';
import {
  bareAndFused,
  conv,
  denseConv,
  depthwiseConv,
  many,
  matmul,
  multiplyingConv,
  pool,
  same,
  smallGroupsConv,
  thinMatmul,
} from './random-steps.ts';

const EXACT = { absolute: 0, relative: 0 };

// The interpreter multiplies four bytes at a time, where WebAssembly takes two.
describe.each([
  ['the default target', undefined, 40],
  ['16 lanes', interpreterTarget(16), 8],
])('on %s', (_name, target, count) => {
  test.each([
    ['convolutions', denseConv],
    ['pointwise convolutions', () => conv([1, 3, 5], 1, 12, 19, same(1, [3, 5]))],
    ['depthwise convolutions', depthwiseConv],
    ['depthwise convolutions with several outputs for each channel', multiplyingConv],
    ['convolutions in small groups', smallGroupsConv],
    ['pools', pool],
    ['products', matmul],
    ['products of a few rows', thinMatmul],
  ])('%s of bytes are exact', (_kind, make) => {
    const steps = many(count, () => onBytes(make())).map((step, index) => (index % 2 ? requantized(step) : step));
    return expectAsReference(steps, EXACT, target);
  });

  test.each([
    ['blocks', quantizedStorage],
    ['halves', halfStorage],
  ])('products and lookups of weights in %s', (_kind, stored) => {
    const products = many(count, () => compactMatmul(stored));
    return expectAsReference([...bareAndFused(products), ...products.map(lookUpIn)], near(1e-4), target);
  });

  test('sums of bytes at their extremes are exact at a depth of 33,000', async () => {
    const depth = 33_000;
    const cases = Object.entries(RANGES).flatMap(([format, range]) => [
      [format, ...range],
      [format, ...range.toReversed()],
    ]);
    const pairs = cases.flatMap((left) => cases.map((right) => [left, right])).slice(0, count);
    const steps = pairs.map(([[leftFormat, a, aZero], [rightFormat, b, bZero]]) => ({
      kind: 'matmul',
      inputs: [
        integers(leftFormat, [1, 1, 1, depth], () => a, false),
        integers(rightFormat, [1, 1, depth, 1], () => b, true),
        integers('i32', [], () => aZero),
        integers('i32', [1], () => bZero),
      ],
      output: blank([1, 1], 'i32'),
    }));
    const sums = await onCpu(steps, 1, target);
    expect(sums.map(([sum]) => sum)).toEqual(
      pairs.map(([[, a, aZero], [, b, bZero]]) => depth * (a - aZero) * (b - bZero)),
    );
  });
});

const largeSteps = () => [
  ...[quantizedStorage, halfStorage].flatMap((stored) =>
    [1, 3].flatMap((side) => [false, true].map((last) => compactConv(stored, side, last))),
  ),
  onBytes(conv([1, 9, 9], 1, 40, 390, same(3, [9, 9]))),
  onBytes(conv([1, 40, 41], 1, 30, 70, same(1, [40, 41]))),
];

test('layers that take many tasks', () => expectAsReference(largeSteps(), near(2e-4)));

test.each([
  ['along the depth', 1028, (view) => permute(view, [0, 1, 3, 2])],
  ['along an odd depth', 1027, (view) => permute(view, [0, 1, 3, 2])],
  ['along the columns', 1027, (view) => view],
])('bytes that lie %s, off any word, are packed exactly in several pieces', (_name, side, arrange) => {
  const bytes = Int8Array.from({ length: 1 + side * side }, (_, index) => index % 251).subarray(1);
  const weights = arrange(denseView(constantStorage(createConstant('i8', bytes)), [1, 1, side, side]));
  const left = integers('u8', [1, 1, 1, side], (_, index) => index % 241, false);
  const zeroPoints = [[], [side]].map((shape) => integers('i32', shape, () => 3, true));
  const step = { kind: 'matmul', inputs: [left, weights, ...zeroPoints], output: blank([1, side], 'i32') };
  return expectAsReference([step], EXACT);
});

test('their results are the same, bit for bit, on any number of threads', async () => {
  const steps = largeSteps();
  expect(await onCpu(steps, 3)).toEqual(await onCpu(steps));
});

test('an index outside a quantised table fails the run and is named', async () => {
  const inputs = [denseView(quantizedStorage(5, 32), [1, 5, 32]), filled([2], { type: 'i32', values: [1, 5] })];
  await expect(onCpu([{ kind: 'gather', inputs, output: blank([1, 2, 32]) }])).rejects.toThrow(
    'index 5 is out of range for an axis of size 5',
  );
});

/** Runs a step whose weights last, and gives what they hold once the backend has them, and what they held before. */
async function takenOver(step) {
  const { whole, parts } = asWeights(step.inputs[1].storage.constant);
  const before = parts.map((part) => part.read().slice());
  const storage = constantStorage(
    whole.quantization ? { ...whole, read: () => expect.unreachable('it is decoded') } : whole,
  );
  const backend = createCpuBackend({ threads: 1 });
  const program = await backend.compile(
    planOf([{ ...step, inputs: step.inputs.with(1, { ...step.inputs[1], storage }) }]),
    () => {},
  );
  const result = { isTakenOver: parts[0].isTakenOver, after: parts.map((part) => part.read()), before };
  program.dispose();
  await backend.dispose();
  return result;
}

test.each([1, 9])('a product of %i rows holds its weights once, packed, and can give them back', async (rows) => {
  const [depth, columns] = [99, 301];
  const product = (left, storage, ...zeroPoints) => ({
    kind: 'matmul',
    inputs: [
      blank([1, 1, rows, depth], left),
      permute(denseView(storage, [1, 1, columns, depth]), [0, 1, 3, 2]),
      ...zeroPoints,
    ],
    output: blank([rows, columns], left === 'u8' ? 'i32' : 'f32'),
  });
  const zero = denseView(constantStorage(createConstant('i32', Int32Array.of(0))), []);
  const bytes = integers('i8', [columns, depth], (_, index) => index % 251, true).storage;
  for (const step of [
    product('f32', quantizedStorage(columns, depth)),
    product('f32', halfStorage(columns, depth)),
    product('u8', bytes, zero, broadcastTo(zero, [columns])),
  ]) {
    const { isTakenOver, after, before } = await takenOver(step);
    expect([isTakenOver, after]).toEqual([true, before]);
  }
});
