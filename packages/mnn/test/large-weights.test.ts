// Weights are decoded in pieces. These have several, with blocks and packed fields that lie across their ends.
import { toHalves } from '@tensel/formats';
import { expectSame } from '@tensel/testing/compare';
import { abortedAtPause } from '@tensel/testing/pauses';
import { describe, expect, test } from 'vitest';
import { readMnn } from '../src/index.ts';
import { type Net, netOf } from './cases/case.ts';
import { packFields } from './cases/weights.ts';
import { failure, run } from './helpers.ts';

const [OUTPUTS, DEPTH] = [1001, 399];
const COUNT = OUTPUTS * DEPTH;
const SHAPE = [2, ...new Uint8Array(Uint16Array.of(OUTPUTS, DEPTH).buffer)];
const TABLE = [-3, -2, -1, 0, 1, 2, 3];

const indices = Array.from({ length: COUNT }, (_, place) => (place * place + (place >> 9)) % TABLE.length);
const levels = Int8Array.from(indices, (index) => TABLE[index]);
const alpha = Float32Array.from({ length: OUTPUTS }, (_, channel) => (1 + (channel % 5)) / 4);
const weights = Float32Array.from(levels, (level, place) => level * alpha[Math.floor(place / DEPTH)]);
const bytesOf = (data) => new Uint8Array(data.buffer);
const tabulated = (list) => [TABLE.length, ...TABLE, ...packFields(list, 3)];

const places = Int32Array.from(levels.keys()).filter((place) => levels[place] !== 0);
const gaps = Array.from(places, (place, index) => place - (places[index - 1] ?? 0));
const sparse = [
  ...bytesOf(Uint32Array.of(gaps.length)),
  8,
  ...gaps,
  ...tabulated([...places].map((at) => indices[at])),
];

const encodings = {
  'fields of 3 bits': { type: 1, quantScale: 1, alpha, buffer: Uint8Array.from([...SHAPE, ...tabulated(indices)]) },
  'gaps and fields': { type: 2, quantScale: 1, alpha, buffer: Uint8Array.from([...SHAPE, ...sparse]) },
  halves: { type: 3, buffer: bytesOf(toHalves(weights)) },
  'places and floats': { index: places, alpha: weights.filter((weight) => weight !== 0), weightSize: COUNT },
};

const input = Float32Array.from({ length: DEPTH }, (_, place) => 1 + (place % 11));
const convolution = (quanParameter) => (net: Net) =>
  net.op('Convolution', [net.given([1, DEPTH, 1, 1], input, 'NC4HW4')], {
    Convolution2D: { common: { outputCount: OUTPUTS, inputCount: DEPTH }, quanParameter },
  });

describe.each(Object.entries(encodings))('weights stored as %s', (_, encoding) => {
  test('give the exact sums', async () => {
    const [{ data }] = Object.values(await run(convolution(encoding)));
    const sums = alpha.map((_, channel) => input.reduce((sum, x, at) => sum + x * weights[channel * DEPTH + at], 0));
    expectSame(data, sums);
  });

  test('can be aborted in the middle', async () => {
    const bytes = netOf(convolution(encoding)).file();
    // The file's two operators account for two pauses.
    await expect(abortedAtPause(4, (signal) => readMnn(bytes, { signal }))).rejects.toBe('aborted');
  });
});

test('a fault in a late piece names its node', async () => {
  const buffer = Uint8Array.from([...SHAPE, ...tabulated(indices.with(-1, 7))]);
  await expect(run(convolution({ ...encodings['fields of 3 bits'], buffer }))).rejects.toMatchObject(
    failure('invalid-model', /\(Convolution\): a packed weight points outside/),
  );
});
