// The kernels' sources know no width: here they run on interpreters with wider vectors and other tiles.
import { call, elementwiseRows, operand, rowExpression } from '@tensel/ops/internal';
import { near } from '@tensel/testing/compare';
import { describe, expect, test } from 'vitest';
import { printKernels } from '../src/print-kernels.ts';
import { blank, expectAsReference, filled, planOf } from './compare.ts';
import { interpreterTarget } from './interpreter.ts';
import { narrowed } from './narrowed.ts';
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
  winogradConv,
} from './random-steps.ts';

const isSmall = (step) => step.output.storage.length < 3000;

function small(make) {
  const step = make();
  return isSmall(step) ? step : small(make);
}

describe.each([
  [8, { halves: false }],
  [16, { halves: true }],
])('with %i lanes', (lanes, options) => {
  const target = interpreterTarget(lanes, options);
  const check = (steps, absolute = 2e-5) => expectAsReference(steps, near(absolute), target);
  const wideAndNarrow = (steps) =>
    steps.flatMap((step, index) => (index % 3 === 2 ? narrowed(step, { absolute: 1e-4 }) : [step]));

  test.each([
    ['maps', 24, map],
    ['reductions', 45, reduce],
    ['scans', 12, scan],
    ['gathers and resampling', 45, lookUp],
    ['softmax and normalisation', 18, row],
  ])('%s', (_name, count, make) => check(wideAndNarrow(many(count, () => small(make)))));

  test.each([
    ['dense convolutions', 9, denseConv],
    ['convolutions of several panels', 2, () => conv([1, 3, 5], 1, 5, 75, same(3, [3, 5]))],
    ['depthwise convolutions', 12, depthwiseConv],
    ['depthwise convolutions with several outputs for each channel', 4, multiplyingConv],
    ['convolutions in small groups', 3, smallGroupsConv],
    ['pools', 9, pool],
    ['normalisation', 9, norm],
    ['matrix products', 12, matmul],
    ['products of a few rows', 12, thinMatmul],
  ])('%s', (_name, count, make) => check(wideAndNarrow(bareAndFused(many(count, () => small(make))))));

  test("Winograd's convolutions", async () => {
    const steps = bareAndFused([winogradConv()]);
    expect(await printKernels(planOf(steps), target)).toContain('kernel interpolate');
    await check(steps, 1e-4);
  });

  test.each([
    ['float32', 'f32'],
    ['float64', 'f64'],
    ['uint32', 'u32'],
    ['int64', 'i64'],
  ])('every element-wise operator on %s', (dtype, type) => {
    const rows = Object.entries(elementwiseRows).filter(([, { domain }]) => domain !== 'integer' || type[0] !== 'f');
    const steps = rows.map(([label, { operands }]) => {
      const inputs = many(operands, () => filled([21], { type }));
      const expression = rowExpression(
        label,
        dtype,
        inputs.map((_, index) => operand(index, type)),
      );
      return { kind: 'map', label, inputs, expression, output: blank([21], expression.type) };
    });
    return check(steps);
  });
});

test("a tile that does not fit in a target's registers is refused", async () => {
  const target = { ...interpreterTarget(8), registers: 16 };
  const plan = planOf([conv([1, 4, 4], 1, 4, 24, same(1, [4, 4]))]);
  await expect(printKernels(plan, target)).rejects.toThrow('a tile of 6 by 24 does not fit');
});

test("a plan's kernels print", async () => {
  const step = {
    kind: 'map',
    inputs: [filled([3])],
    expression: call('larger', operand(0, 'f32'), 0),
    output: blank([3]),
  };
  expect(await printKernels(planOf([step]))).toMatchInlineSnapshot(`
    "kernel map(sizes[0]: i32, sizes[1]: i32, views[0].address: address, views[0].strides[0]: i32, views[0].strides[1]: i32, views[1].address: address, views[1].strides[0]: i32, views[1].strides[1]: i32) {
      for i from 0 to sizes[0] by 1 {
        let cursor: address = address.add(views[0].address, i32.mul(i, views[0].strides[0]))
        let cursor2: address = address.add(views[1].address, i32.mul(i, views[1].strides[0]))
        let lastTile: i32 = i32.sub(sizes[1], 3)
        for i2 from 0 to sizes[1] by 3 {
          let tile: i32 = select(i32.less(i2, lastTile), i2, lastTile)
          let cursor3: address = address.add(cursor, i32.mul(tile, 4))
          let cursor4: address = address.add(cursor2, i32.mul(tile, 4))
          let v: f32x = f32x[cursor4 if mask.firstLanes(3)]
          let v2: f32x = f32x.larger(v, 0)
          f32x[cursor3 if mask.firstLanes(3)] = v2
        }
      }
    }"
  `);
});
