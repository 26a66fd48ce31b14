// Seeded attention and append steps, with all that their views and numbers may be.
import { toHalves } from '@tensel/formats';
import { broadcastTo, copyStep, denseView, formats, permute, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { indicesTo, sizeOf } from '@tensel/ops/internal';
import { between, blank, filled, holding, oneOf, random } from './compare.ts';
import { many } from './random-steps.ts';

export const LOWEST = -3.4028234663852886e38;
const [MOST_I32, LEAST_I32] = [2 ** 31 - 1, -(2 ** 31)];
const anyValue = () => 2 * random() - 1;
const anyFloatFormat = () => oneOf('f32', 'f32', 'f16');

/** A dense view whose elements `valueAt` gives for their coordinates. */
export function tabulated(shape, format, valueAt) {
  const { strides } = blank(shape);
  const values = indicesTo(sizeOf(shape)).map((index) =>
    valueAt(...shape.map((size, axis) => Math.floor(index / strides[axis]) % size)),
  );
  const data = formats[format].array.from(values, format.endsWith('64') && format !== 'f64' ? BigInt : Number);
  return denseView(holding(format, format === 'f16' ? toHalves(Float32Array.from(values)) : data), shape);
}

/** `[batch, heads, tokens, size]` in one of several layouts, with NaN around it. */
function anyLayout([batch, heads, tokens, size], format, valueAt) {
  const layouts = [
    () => tabulated([batch, heads, tokens, size], format, valueAt),
    () => {
      const padded = tabulated([batch, tokens, heads, size + 3], format, (sequence, token, head, feature) =>
        feature >= 1 && feature <= size ? valueAt(sequence, head, token) : NaN,
      );
      return permute(sliceAxis(padded, 3, 1, size), [0, 2, 1, 3]);
    },
    () => {
      const backwards = (sequence, head, token) => valueAt(sequence, head, tokens - 1 - token);
      return reverseAxis(tabulated([batch, heads, tokens, size], format, backwards), 2);
    },
  ];
  return oneOf(...layouts)();
}

export const integers = (values) => filled([values.length], { type: 'i32', values });

function anyIntegers(values) {
  const format = values.every((value) => Math.abs(value) < 2 ** 15) ? oneOf('i32', 'i16') : 'i32';
  return sliceAxis(
    tabulated([2 * values.length], format, (index) => values[index >> 1]),
    0,
    0,
    values.length,
    2,
  );
}

function anyBias(shape, isSpare) {
  const stored = shape.map((size, axis) => (axis === 3 ? oneOf(size, size, size, 1) : oneOf(size, 1)));
  const hidden = oneOf(-Infinity, LOWEST);
  const hiddenRow = between(0, 4);
  const bias = tabulated(stored, anyFloatFormat(), (sequence, head, row, key) => {
    if (stored[0] === shape[0] && stored[3] > 1 && isSpare(sequence, key)) return NaN;
    return head + row === hiddenRow || random() < 0.3 ? hidden : 3 * anyValue();
  });
  return broadcastTo(bias, shape);
}

/** A step that fills a storage with a value which must stay wherever a later step does not write. */
function fill(storage) {
  const value = filled([], { type: storage.type, values: [77] });
  return copyStep(broadcastTo(value, [storage.length]), denseView(storage, [storage.length]));
}

export function attention({
  queries = oneOf(1, 1, 2, 3, 8, 13, 37),
  capacity = oneOf(1, 2, 7, 64, 65, 257, 300),
  size = oneOf(1, 3, 4, 8, 18, 32),
} = {}) {
  const [batch, keyHeads, group, valueSize] = [between(1, 2), between(1, 2), oneOf(1, 1, 2, 3, 7), oneOf(size, 1, 21)];
  const heads = keyHeads * group;
  const counts = many(batch, () =>
    oneOf(capacity, between(1, capacity), between(1, capacity), oneOf(0, -3, capacity + 9, MOST_I32, LEAST_I32)),
  );
  const places = counts.map((count) => {
    const usual = Math.min(capacity, Math.max(0, count)) - queries;
    return oneOf(usual, usual, 0, between(-queries, capacity + 5), oneOf(MOST_I32, LEAST_I32));
  });
  const isSpare = (sequence, key) => key >= counts[sequence];
  const cached = (sequence, _head, key) => (isSpare(sequence, key) ? NaN : anyValue());
  const inputs = [
    anyLayout([batch, heads, queries, size], anyFloatFormat(), anyValue),
    anyLayout([batch, keyHeads, capacity, size], anyFloatFormat(), cached),
    anyLayout([batch, keyHeads, capacity, valueSize], anyFloatFormat(), cached),
    anyIntegers(counts),
    anyIntegers(places),
  ];
  if (oneOf(true, false)) inputs.push(anyBias([batch, heads, queries, capacity], isSpare));
  const format = anyFloatFormat();
  const padded = blank([batch, queries, heads, valueSize + 2], format);
  const step = {
    kind: 'attention',
    inputs,
    output: permute(sliceAxis(padded, 3, 1, valueSize), [0, 2, 1, 3]),
    scale: oneOf(size ** -0.5, 2),
    softcap: oneOf(0, 0, 1.5),
    reach: oneOf([Infinity, Infinity], [Infinity, 0], [between(0, 70), 0], [between(0, 9), 5], [3, Infinity]),
    whenBlind: oneOf('zero', 'nan'),
    tolerance: { absolute: 2e-5, relative: format === 'f16' ? 2 ** -10 : 2e-5 },
  };
  return [fill(padded.storage), step];
}

export function append() {
  const [batch, heads, count, size] = [between(1, 3), between(1, 3), oneOf(1, 1, 5, 12), oneOf(1, 3, 4, 19)];
  const capacity = between(1, 12);
  const [from, to] = oneOf(
    ...['f32', 'f16', 'f64', 'i64', 'i32', 'u8', 'i16'].map((format) => [format, format]),
    ['f32', 'f16'],
    ['f16', 'f32'],
  );
  const draw = from[0] === 'f' ? anyValue : () => between(0, 70);
  const tokens = oneOf(
    tabulated([batch, heads, count, size], from, draw),
    permute(tabulated([size, count, heads, batch], from, draw), [3, 2, 1, 0]),
    broadcastTo(tabulated([heads, count, 1], from, draw), [batch, heads, count, size]),
  );
  const places = many(batch, () =>
    oneOf(0, between(-count, capacity), between(0, capacity), oneOf(MOST_I32, LEAST_I32)),
  );
  const output = blank([batch, heads, capacity, size], to);
  return [fill(output.storage), { kind: 'append', inputs: [tokens, anyIntegers(places)], output }];
}
