import { fromHalves, toHalves } from '@tensel/formats';
import { copyStep, denseView, formats, mapViews, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { call, indicesTo, operand } from '@tensel/ops/internal';
import { expectClose } from '@tensel/testing/compare';
import { describe, expect, test } from 'vitest';
import { targets } from './all-targets.ts';
import { between, blank, expectAsReference, filled, holding, onCpu, oneOf } from './compare.ts';
import { narrowed } from './narrowed.ts';
import {
  bareAndFused,
  denseConv,
  depthwiseConv,
  lookUp,
  many,
  map,
  matmul,
  multiplyingConv,
  pool,
  reduce,
  row,
  scan,
  winogradConv,
} from './random-steps.ts';

function scatter() {
  const [type, size, count, inner] = [oneOf('f32', 'i32'), between(1, 9), between(1, 9), between(1, 5)];
  const indices = filled([count], { type: 'i32', values: many(count, () => between(0, size - 1)) });
  const inputs = [indices, filled([count, inner], { type })];
  return { kind: 'scatter', operation: oneOf('replace', 'sum', 'max'), inputs, output: blank([size, inner], type) };
}

function topK() {
  const input = filled([between(1, 3), between(5, 40)], { type: oneOf('f32', 'i32') });
  return { kind: 'topK', largest: oneOf(true, false), inputs: [input], output: blank([input.shape[0], 5], 'i32') };
}

describe('in any formats, and with no write outside the output', () => {
  test.each([
    ['maps', 120, map],
    ['reductions', 200, reduce],
    ['scans', 60, scan],
    ['gathers and resampling', 200, lookUp],
    ['softmax and normalisation', 60, row],
    ['scatters', 20, scatter],
    ['top-k', 20, topK],
  ])('%s', (_name, count, make) => expectAsReference(many(count, make).flatMap((step) => narrowed(step))));

  test.each([
    ['dense convolutions', 40, denseConv],
    ['depthwise convolutions', 30, depthwiseConv],
    ['depthwise convolutions with several outputs for each channel', 15, multiplyingConv],
    ["Winograd's convolutions", 4, winogradConv],
    ['pools', 25, pool],
    ['matrix products', 40, matmul],
  ])('%s', (_name, count, make) =>
    expectAsReference(bareAndFused(many(count, make)).flatMap((step) => narrowed(step, { absolute: 1e-4 }))),
  );
});

const viewOf = (format, data) => denseView(holding(format, data), [data.length]);

test("a repeat step advances each storage by its own elements' width", async () => {
  const count = 5;
  const rows = denseView(holding('f16', toHalves(Float32Array.from(indicesTo(count * 7)))), [1, 1, count, 7]);
  const [weights, bias, output] = [
    filled([1, 1, 7, 3], { constant: true }),
    filled([count, 3]),
    blank([count, 3], 'f16'),
  ];
  const first = {
    kind: 'matmul',
    inputs: [sliceAxis(rows, 2, 0, 1), weights],
    epilogue: {
      expression: call('add', operand(0, 'f32'), operand(1, 'f32')),
      operands: [sliceAxis(bias, 0, count - 1, 1)],
    },
    output: sliceAxis(output, 0, 0, 1),
  };
  const advances = new Map([
    [rows.storage, 7],
    [bias.storage, -3],
    [output.storage, 3],
  ]);
  const unrolled = indicesTo(count).map((index) =>
    mapViews(first, (view) => ({ ...view, offset: view.offset + index * (advances.get(view.storage) ?? 0) })),
  );
  const repeat = { kind: 'repeat', inputs: [rows, weights, bias], output, body: [first], count, advances };
  expect(await onCpu([repeat])).toEqual(await onCpu(unrolled));
});

const EVERY_HALF = Uint16Array.from(indicesTo(2 ** 16));

/** Through whole vectors, and lane by lane, on every target. */
async function copied(source, format) {
  const [forward, backward] = [blank(source.shape, format), blank(source.shape, format)];
  const steps = [
    copyStep(source, forward),
    { ...copyStep(source, backward), inputs: [reverseAxis(source, 0)], output: reverseAxis(backward, 0) },
  ];
  const results = [];
  for (const target of targets) {
    const [whole, byLanes] = await onCpu(steps, 1, target);
    expect(Buffer.from(byLanes.buffer).equals(Buffer.from(whole.buffer))).toBe(true);
    results.push(whole);
  }
  for (const result of results) expectClose(result, results[0]);
  return results[0];
}

test('every half widens exactly', async () => {
  expectClose(await copied(viewOf('f16', EVERY_HALF), 'f32'), fromHalves(EVERY_HALF));
});

test('every half, every tie between two, and the neighbours of those narrow to the right bits', async () => {
  const values = fromHalves(EVERY_HALF);
  const ties = values.map((value, bits) => (value + values[bits + 1]) / 2);
  const extremes = [65520, -65520, 1e38, 2 ** -126, 2 ** -149];
  const centres = new Int32Array(Float32Array.from([...values, ...ties, ...extremes]).buffer);
  const singles = new Float32Array(Int32Array.from([...centres].flatMap((bits) => [bits - 1, bits, bits + 1])).buffer);
  expectClose(await copied(viewOf('f32', singles), 'f16'), toHalves(singles));
});

test('a copy and a gather keep the bits of every half, those of each NaN too', async () => {
  const halves = viewOf('f16', EVERY_HALF);
  expectClose(await copied(halves, 'f16'), EVERY_HALF);
  const shape = [1, EVERY_HALF.length, 1];
  const inputs = [denseView(halves.storage, shape), viewOf('u16', EVERY_HALF.toReversed())];
  const [gathered] = await onCpu([{ kind: 'gather', inputs, output: blank(shape, 'f16') }]);
  expectClose(gathered, EVERY_HALF.toReversed());
});

test.each(['i8', 'u8', 'i16', 'u16'])('%s extends on a load, and wraps on a store', async (format) => {
  const wide = Int32Array.of(0, 1, -1, 127, 128, -128, -129, 255, 256, 32767, 32768, -32769, 65535, 65536, 2 ** 31 - 1);
  const narrow = new formats[format].array(wide);
  expect(await copied(viewOf('i32', wide), format)).toEqual(narrow);
  expect(await copied(viewOf(format, narrow), 'i32')).toEqual(Int32Array.from(narrow));
});
