import { toHalf } from '@tensel/formats';
import { broadcastTo, permute, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, it } from 'vitest';
import { expectAsReference, random, source, target, valuesOf } from './steps.ts';

const LOWEST = -3.4028234663852886e38;
const ANY = [Infinity, Infinity];
const numbers = (fill) => source([fill.length], { format: 'i32', fill });
const pick = (...choices) => choices[Math.floor(random() * choices.length)];
const between = (least, most) => least + Math.floor(random() * (most - least + 1));

/** Keys or values, with NaN in each sequence's spare capacity. */
function cache(shape, counts, options) {
  const view = source(shape, options);
  const [, heads, capacity, size] = shape;
  const nan = options.format === 'f16' ? toHalf(Number.NaN) : Number.NaN;
  for (let line = 0; line < shape[0] * heads; line++) {
    const count = Math.max(0, Math.min(capacity, counts[Math.floor(line / heads)]));
    valuesOf(view).fill(
      nan,
      view.offset + (line * capacity + count) * size,
      view.offset + (line + 1) * capacity * size,
    );
  }
  return view;
}

function attention({ queries, capacity, counts = [capacity], places = counts.map(() => 0), ...options }) {
  const { heads = 2, keyHeads = 1, size = 8, valueSize = size, format = 'f32', offset = 0, bias } = options;
  const { softcap = 0, reach = ANY, whenBlind = 'zero' } = options;
  const batch = counts.length;
  const inputs = [
    reverseAxis(permute(source([batch, queries, heads, size], { format, offset }), [0, 2, 1, 3]), 1),
    cache([batch, keyHeads, capacity, size], counts, { format, offset }),
    cache([batch, keyHeads, capacity, valueSize], counts, { format, offset }),
    numbers(counts),
    numbers(places),
  ];
  if (bias) inputs.push(broadcastTo(bias, [batch, heads, queries, capacity]));
  const output = permute(target([batch, queries, heads, valueSize], format), [0, 2, 1, 3]);
  const step = { kind: 'attention', inputs, output, scale: 3 / Math.sqrt(size), softcap, reach, whenBlind };
  return expectAsReference(step, { tolerance: format === 'f16' ? 2e-3 : 2e-5 });
}

describe.runIf(hasGpu).each([
  ['single queries', 3],
  ['tiles of queries', 37],
])('attention for %s', (_name, queries) => {
  it('agrees with the reference on random sizes, counts, places, reaches and biases', async () => {
    for (let round = 0; round < 24; round++) {
      const capacity = pick(1, between(2, 70), between(100, 300), between(520, 700));
      const counts = Array.from({ length: between(1, 2) }, () => pick(capacity, between(-1, capacity + 2)));
      const rows = between(Math.ceil(queries / 7), queries);
      const [keyHeads, sharing] = [between(1, 2), between(1, 3)];
      const biasShape = [
        pick(1, counts.length),
        pick(1, keyHeads * sharing),
        pick(1, rows),
        pick(1, capacity, capacity),
      ];
      await attention({
        queries: rows,
        capacity,
        counts,
        places: counts.map((count) => pick(count - rows, between(-5, capacity + 5))),
        heads: keyHeads * sharing,
        keyHeads,
        reach: pick(ANY, [Infinity, 0], [between(0, 90), 0], [between(0, 9), between(0, 9)]),
        whenBlind: pick('zero', 'nan'),
        bias: source(biasShape, { fill: () => pick(-Infinity, LOWEST, 0, 4 * random(), 4 * random()) }),
      });
    }
  });

  it.each([
    ['odd sizes off the alignment, and a soft cap', { size: 19, valueSize: 5, offset: 1, softcap: 1.5 }],
    ['wide heads of halves', { size: 80, valueSize: 136, format: 'f16' }],
    ['one feature, in halves', { size: 1, format: 'f16', capacity: 600 }],
  ])('takes %s', (_name, options) => attention({ queries, capacity: 70, counts: [67], ...options }));

  it.each([
    [-Infinity, 'zero'],
    [-Infinity, 'nan'],
    [LOWEST, 'nan'],
    [Number.NaN, 'zero'],
  ])('takes a bias of %d on all keys, with %s when blind', async (fill, whenBlind) => {
    for (const capacity of [9, 600])
      await attention({ queries, capacity, whenBlind, bias: source([1], { fill: [fill] }) });
  });

  it('takes constant counts and places, which differ between steps of one shape', () => {
    const known = (value) => broadcastTo(source([1], { format: 'i32', fill: [value], constant: true }), [2]);
    const steps = [3, 3, 7].map((count) => ({
      kind: 'attention',
      inputs: [source([2, 1, queries, 8]), source([2, 1, 9, 8]), source([2, 1, 9, 8]), known(count), known(count - 4)],
      output: target([2, 1, queries, 8]),
      ...{ scale: 1, softcap: 0, reach: [Infinity, 0], whenBlind: 'zero' },
    }));
    return expectAsReference(steps, { outputs: steps.map(({ output }) => output) });
  });

  it('takes counts and places at the ends of 32 bits', async () => {
    const [most, least] = [2 ** 31 - 1, -(2 ** 31)];
    for (const reach of [ANY, [Infinity, 0], [4, Infinity]]) {
      const bias = sliceAxis(source([12]), 0, 2, 9);
      await attention({ queries, capacity: 9, counts: [most, most, least], places: [most, least, 0], reach, bias });
    }
  });
});
