import {
  arrayTypes,
  call,
  castExpression,
  elementwiseRows,
  isFloat,
  operand,
  rangeOf,
  rowExpression,
  scalarTypes,
} from '@tensel/ops/internal';
import { expectClose } from '@tensel/testing/compare';
import { expect, test } from 'vitest';
import { targets } from './all-targets.ts';
import { blank, expectAsReference, filled, onCpu, random } from './compare.ts';

const FLOATS = [
  0,
  -0,
  1,
  -1,
  0.5,
  -2.5,
  3,
  0.1,
  7.25,
  1e-30,
  1e-41,
  -200.5,
  1000,
  65519,
  65520,
  3e9,
  -1e30,
  Infinity,
  -Infinity,
  NaN,
];

function samples(dtype) {
  if (isFloat(dtype)) return FLOATS;
  const [lowest, highest] = rangeOf(dtype);
  return [0, 1, -1, 2, 7, -7, 33, 100, lowest, highest].filter((value) => value >= lowest && value <= highest);
}

/** Every pair of samples, and others beside them for a third operand. */
function mapOver(label, dtype, count, build) {
  const list = samples(dtype);
  const length = count === 1 ? list.length : list.length ** 2;
  const picks = [(i) => i, (i) => Math.floor(i / list.length), (i) => 3 * i + Math.floor(i / list.length)];
  const type = scalarTypes[dtype];
  const inputs = picks.slice(0, count).map((pick) => {
    return filled([length], { type, values: Array.from({ length }, (_, index) => list[pick(index) % list.length]) });
  });
  const expression = build(inputs.map((_, index) => operand(index, type)));
  return { kind: 'map', label: `${label} of ${dtype}`, inputs, expression, output: blank([length], expression.type) };
}

/** GELU's tail is 1 + erf, so its error there is absolute. */
const toleranceOf = (name, { output }) => ({
  relative: output.storage.type === 'f32' ? 2e-6 : 1e-13,
  absolute: name === 'gelu' ? 1e-6 : 1e-44,
});

test.each(['float32', 'float64', 'int8', 'int32', 'uint32', 'int64', 'uint64'])(
  'every row agrees with the reference on %s',
  (dtype) => {
    const rows = Object.entries(elementwiseRows).filter(([, row]) => !(row.domain === 'integer' && isFloat(dtype)));
    const steps = rows.map(([name, row]) => {
      const step = mapOver(name, dtype, row.operands, (terms) => rowExpression(name, dtype, terms));
      return { ...step, tolerance: toleranceOf(name, step) };
    });
    return expectAsReference(steps);
  },
);

test('every cast is exact', () => {
  const dtypes = Object.keys(arrayTypes);
  const steps = dtypes.flatMap((from) => dtypes.map((to) => mapOver(to, from, 1, ([x]) => castExpression(x, to))));
  return expectAsReference(steps, null);
});

const everyExponent = (index) => new Float32Array(Uint32Array.of(index * 21467 + 1).buffer)[0];

test.each([
  ['exp', 4],
  ['expm1', 4],
  ['tanh', 4],
  ['log', 4],
  ['log1p', 4],
  ['erf', 6],
  ['sin', 4],
  ['cos', 4],
  ['roundToHalf', 0],
])('%s is within %i units in the last place', async (name, units) => {
  const values = Array.from({ length: 200_000 }, (_, index) => everyExponent(index));
  for (let x = -110; x < 110; x += 2 ** -9) values.push(x);
  const input = filled([values.length], { values });
  const step = { kind: 'map', inputs: [input], output: blank(input.shape), expression: call(name, operand(0, 'f32')) };
  await expectAsReference([{ ...step, label: name }], { ulps: units });
});

function powers(pairs) {
  const inputs = [0, 1].map((side) => filled([pairs.length], { values: pairs.map((pair) => pair[side]) }));
  const expression = call('pow', operand(0, 'f32'), operand(1, 'f32'));
  return [{ kind: 'map', inputs, output: blank([pairs.length]), expression }];
}

test('pow is within 4 units in the last place, for results of every size', () => {
  const bases = Array.from({ length: 100_000 }, (_, index) => (index % 2 ? everyExponent(index) : 0.5 + 2 * random()));
  const pairs = bases.map((base) => [base, (290 * random() - 155) / Math.log2(base)]);
  const special = [...FLOATS, 2, -2, -3, 2 ** 24, 1 - 2 ** 24, 1 + 2 ** -23, 1 - 2 ** -24, 2 ** -149];
  return expectAsReference(powers([...pairs, ...special.flatMap((x) => special.map((y) => [x, y]))]), { ulps: 4 });
});

test('pow is exact where its result is a float', () => {
  const pairs = [];
  for (let base = -300; base <= 300; base++) {
    for (let power = 0; power < 25 && Math.abs(base) ** power < 2 ** 24; power++) pairs.push([base, power]);
    pairs.push([base * base, 0.5], [base, 1], [2, base / 2 - (base % 2) / 2]);
  }
  return expectAsReference(powers(pairs), null);
});

test.each(['sigmoid', 'silu'])('%s is within 4 units in the last place, down to subnormal results', async (name) => {
  const values = Array.from({ length: 200_000 }, (_, index) => everyExponent(index));
  for (let x = -110; x < 110; x += 2 ** -9) values.push(x);
  const input = filled([values.length], { values });
  const expression = rowExpression(name, 'float32', [operand(0, 'f32')]);
  const scaleOf = (x) => (name === 'silu' ? x : 1);
  const exact = values.map((x) => scaleOf(x) / (1 + Math.exp(-x)));
  for (const target of targets) {
    const [results] = await onCpu(
      [{ kind: 'map', inputs: [input], output: blank(input.shape), expression }],
      1,
      target,
    );
    expectClose(results, exact, { ulps: 4, absolute: (_, index) => Math.abs(scaleOf(values[index])) * 2 ** -126 });
  }
});

test.each(targets)('erf is exactly 1 far out, so that GELU ends at 0, on $label', async (target) => {
  const input = filled([4], { values: [4.5, -4.5, 1e6, -Infinity] });
  const [result] = await onCpu(
    [{ kind: 'map', inputs: [input], output: blank([4]), expression: call('erf', operand(0, 'f32')) }],
    1,
    target,
  );
  expect([...result]).toEqual([1, -1, 1, -1]);
});
