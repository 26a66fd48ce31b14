// The steps that serve long axes, on short ones, against the sampler's tables.
import { runPlan, verifyPlan } from '@tensel/ir/internal';
import { insideOf, resizeFormula, resizeTable } from '@tensel/sampler/internal';
import { expectClose } from '@tensel/testing/compare';
import { expect, test } from 'vitest';
import { resizeBySteps } from '../src/operators/resize-by-steps.ts';
import { Lowering } from '../src/plan/lowering.ts';

const MNN_MODES = ['half-pixel', 'pytorch-half-pixel', 'tf-half-pixel-for-nn', 'align-corners', 'asymmetric'];
const PLACEMENTS = [
  ...[...MNN_MODES, 'half-pixel-symmetric'].map((coordinates) => ({ coordinates })),
  ...MNN_MODES.map((coordinates) => ({ coordinates, dialect: 'mnn' })),
  { coordinates: 'tf-crop-and-resize', roi: [-0.25, 0.875] },
];
const SIZES = [
  { inSize: 7, outSize: 23 },
  { inSize: 23, outSize: 7 },
  { inSize: 5, outSize: 1 },
  { inSize: 400, outSize: 3 },
  { inSize: 1, outSize: 4 },
  { inSize: 11, outSize: 6, scale: Math.fround(0.6) },
];

async function bySteps(data, axis) {
  const plan = new Lowering({ foldLimit: 2 ** 22 });
  plan.origins = [{ name: '', operator: 'resize' }];
  const x = plan.constant({ dtype: 'float32', shape: [data.length], data });
  const { storage } = resizeBySteps(plan, x, 0, axis.outSize, resizeFormula(axis));
  const whole = { inputs: [], outputs: [storage], steps: plan.steps };
  verifyPlan(whole);
  return (await runPlan(whole, [], {}))[0];
}

test.each([
  ...['round-prefer-floor', 'round-prefer-ceil', 'floor', 'ceil'].map((rounding) => ({ filter: 'nearest', rounding })),
  { filter: 'linear' },
  { filter: 'linear', antialias: true },
  { filter: 'cubic' },
  { filter: 'cubic', excludeOutside: true, cubicCoefficient: -0.5 },
  { filter: 'cubic', excludeOutside: true, antialias: true },
])('%j', async (filtering) => {
  for (const axis of PLACEMENTS.flatMap((placement) =>
    SIZES.map((sizes) => ({ ...filtering, ...placement, ...sizes })),
  )) {
    const data = new Float32Array(axis.inSize).map((_, index) => Math.sin(1 + 2 * index));
    const { taps, indices, weights, inside } = resizeTable(axis);
    const expected = new Float64Array(axis.outSize);
    for (const [tap, index] of indices.entries()) expected[Math.floor(tap / taps)] += weights[tap] * data[index];
    expect(insideOf(axis)).toEqual(inside);
    const within = (values) => values.subarray(inside.start, inside.end);
    expectClose(within(await bySteps(data, axis)), within(expected), { absolute: 1e-6 });
  }
});
