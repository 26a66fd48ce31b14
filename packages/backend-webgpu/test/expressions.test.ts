import { call, castExpression, convert, elementwiseRows, operand, rowExpression } from '@tensel/ops/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it } from 'vitest';
import { expectAsReference, random, source, target } from './steps.ts';

/** A step on every combination of `values`. */
function mapOver(values, type, count, build) {
  const length = values.length ** count;
  const inputs = Array.from({ length: count }, (_, place) => {
    const fill = Array.from(
      { length },
      (_, index) => values[Math.floor(index / values.length ** place) % values.length],
    );
    return source([length], { format: type, fill });
  });
  const expression = build(...inputs.map((_, index) => operand(index, type)));
  return { kind: 'map', inputs, output: target([length], expression.type), expression } as const;
}

const row = (name, dtype, type, values) =>
  mapOver(values, type, elementwiseRows[name].operands, (...operands) => rowExpression(name, dtype, operands));

const names = Object.keys(elementwiseRows);
const floatRows = names.filter((name) => elementwiseRows[name].domain !== 'integer');
const integerRows = names.filter((name) => elementwiseRows[name].domain !== 'float');

// WGSL leaves results undefined outside a function's domain.
const inside = [-0.9, -0.3, 0, 0.001, 0.5];
const positive = [0.001, 0.5, 1, 7, 1e6];
const domains = {
  asin: inside,
  acos: inside,
  atanh: inside,
  acosh: [1, 1.5, 40],
  log1p: [-0.9, -1e-6, 0, 0.2, 9],
  log: positive,
  sqrt: positive,
  rsqrt: positive,
  reciprocal: positive,
  floorMod: [-7, -3, -0.25, 1, 2.5, 6],
  div: [-7, -0.1, 1, 3],
  floorDiv: [-7, -3, -0.1, 0.1, 1, 6],
};

describe.runIf(hasGpu)('expressions against the reference', () => {
  it.each(['sin', 'cos', 'tan'])('%s of an angle of any size', (name) => {
    const angles = Array.from({ length: 127 }, (_, exponent) => (-2) ** exponent * (1 + random()));
    const rightAngles = [1, -2, 3, 400].map((count) => (count * Math.PI) / 2);
    return expectAsReference(row(name, 'float32', 'f32', [...angles, ...rightAngles, 0.1, Infinity]));
  });

  it.each(floatRows)('%s of floats', (name) =>
    expectAsReference(row(name, 'float32', 'f32', domains[name] ?? [-7, -2.5, -1, -0.1, 0, 0.001, 0.5, 1, 2, 3.5]), {
      tolerance: 5e-4,
    }),
  );

  // All rows in one plan, which compiles its pipelines side by side.
  it.each([
    ['int32', 'i32', [-(2 ** 31), -7, -1, 0, 1, 3, 33, 2 ** 31 - 1]],
    ['uint32', 'u32', [0, 1, 3, 33, 2 ** 31, 2 ** 32 - 1]],
    ['int64', 'i64', [-9n, -7n, 0n, 1n, 3n, 20n]],
  ])('every integer row on %s', (dtype, type, values) => {
    const steps = integerRows
      .filter((name) => !(type === 'i64' && name === 'shiftLeft'))
      .map((name) => row(name, dtype, type, values));
    return expectAsReference(steps, { outputs: steps.map(({ output }) => output) });
  });

  it('divides with correct rounding', () => {
    const values = Array.from({ length: 40 }, () => 1000 * random() - 500);
    return expectAsReference(row('div', 'float32', 'f32', [1, 3, 5, 6, 255, ...values]), { tolerance: 0 });
  });

  it('raises integers to a power exactly', () =>
    expectAsReference(row('pow', 'int32', 'i32', [-40, -3, -2, -1, 0, 1, 2, 3, 19, 31, 46341])));

  const special = [0, -0, 1, -1, 1e-45, -3e-39, 3.4e38, 2.5, Infinity, -Infinity, Number.NaN];

  it.each(['fmod', 'remainder', 'remquoQuotient', 'isNaN', 'isInf'])('%s is exact on any bits', (name) => {
    const drawn = new Float32Array(Uint32Array.from({ length: 60 }, () => random() * 2 ** 32).buffer);
    return expectAsReference(row(name, 'float32', 'f32', [...special, 5, 7.5, 0.1, ...drawn]), { tolerance: 0 });
  });

  it.each(['tanh', 'sigmoid', 'erf', 'softplus', 'mish', 'geluTanh', 'elu'])('%s saturates', (name) =>
    expectAsReference(row(name, 'float32', 'f32', [-1000, -90, 90, 1000])),
  );

  it.each(['min', 'max', 'pow'])('%s treats NaN as the reference does', (name) =>
    expectAsReference(row(name, 'float32', 'f32', [Number.NaN, 1, -2, 0, 0.5])),
  );

  it.each(['float16', 'int32', 'uint32', 'int8', 'bool'])('casts floats to %s', (dtype) => {
    const values = [
      ...special.slice(0, 4),
      ...special.slice(6),
      65519,
      65520,
      2049,
      2051,
      6e-8,
      2.9e-8,
      6.1e-5,
      -300.7,
      3e9,
      5e9,
    ];
    return expectAsReference(
      mapOver(values, 'f32', 1, (x) => castExpression(x, dtype)),
      { tolerance: 0 },
    );
  });

  it.each([
    ['an input', mapOver([1n, 2n ** 40n], 'i64', 1, (x) => call('add', x, 1))],
    ['a literal', mapOver([1n], 'i64', 1, (x) => call('add', x, 2n ** 40n))],
    ['a product', mapOver([3n, 100000n], 'i64', 2, (a, b) => call('mul', a, b))],
    ['a shift', mapOver([1n, 40n], 'i64', 2, (a, b) => call('shiftLeft', a, b))],
    ['a conversion', mapOver([1, 1e12], 'f32', 1, (x) => convert(x, 'i64'))],
  ])('leaves to the CPU an int64 past 32 bits in %s', async (_name, step) => {
    const [note] = await expectAsReference(step, { onCpu: [0] });
    expect(note).toMatchObject({ code: 'on-cpu', message: expect.stringContaining('past 32 bits') });
  });

  it('leaves only the float64 steps of a plan to the CPU', async () => {
    const after = ({ output }, build) => {
      const expression = build(operand(0, output.storage.type));
      return { kind: 'map', inputs: [output], output: target(output.shape, expression.type), expression } as const;
    };
    const first = mapOver([1, 2, 3], 'f32', 1, (x) => call('add', x, 1));
    const wide = after(first, (x) => call('add', convert(x, 'f64'), 1e12));
    const narrow = after(wide, (x) => convert(call('sub', x, 1e12), 'f32'));
    const last = after(narrow, (x) => call('mul', x, 2));
    const notes = await expectAsReference([first, wide, narrow, last], {
      onCpu: [1, 2],
      outputs: [last.output, first.output],
    });
    expect(notes[0].message).toBe('node "1" (map) runs on the CPU: WGSL has no float64');
  });
});
