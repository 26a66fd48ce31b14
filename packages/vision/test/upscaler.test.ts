import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { tensorToPicture } from '@tensel/sampler';
import { expectClose } from '@tensel/testing/compare';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { runReadmeExamples } from '@tensel/testing/readme';
import { seededRandom } from '@tensel/testing/seeded-values';
import { createFaceFinder, createTextReader, createUpscaler, decodePicture, type Upscaler } from '@tensel/vision';
import sharp from 'sharp';
import { createGraph, load } from 'tensel';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { measure } from '../training/psnr.ts';
import { samplePath } from './sample.ts';

const modelFile = new URL('../models/upscaler.mnn', import.meta.url);

function paint(width, height, colourAt) {
  const pixels = Array.from({ length: width * height }, (_, at) => colourAt(at % width, Math.floor(at / width)));
  return { data: Uint8Array.from(pixels.flat()), width, height };
}

const pixelAt = ({ data, width }, x, y) => [...data.subarray(4 * (y * width + x), 4 * (y * width + x + 1))];

let upscaler: Upscaler;
beforeAll(async () => {
  upscaler = await createUpscaler({ backend: 'cpu' });
});
afterAll(() => upscaler.dispose());

test('the model is under 100 KB', () => {
  expect(statSync(modelFile).size).toBeLessThan(100_000);
});

const unseen = ['zoo/images/astronaut.jpg', 'zoo/images/page.png', 'pictures/dark-code.png', 'pictures/tilted.jpg'];
test.each([samplePath, ...(hasTestData ? unseen.map((file) => testDataPath(file)) : [])])(
  'beats bicubic by 1 dB on %s',
  async (path) => {
    const { model, bicubic } = await measure(upscaler, path);
    expect(model - bicubic).toBeGreaterThan(1);
  },
);

test('tiles give what one piece gives', async () => {
  const random = seededRandom(3);
  const picture = paint(301, 263, () => [0, 0, 0].map(() => 255 * random()));
  const encoding = { mean: 127.5, scale: 1 / 127.5 };
  await using model = await load(modelFile, { backend: 'cpu' });
  const { output } = await model.run({
    input: { picture, crop: { x: -5, y: -5, width: 311, height: 273 }, ...encoding },
  });
  const framed = tensorToPicture(output, encoding);
  const whole = sharp(framed.data, { raw: { width: 622, height: 546, channels: 4 } });
  const expected = await whole.extract({ left: 10, top: 10, width: 602, height: 526 }).toBuffer();
  const shares = [];
  const tiled = await upscaler.upscale(picture, { onProgress: (share) => shares.push(share) });
  expect(shares).toEqual([0.25, 0.5, 0.75, 1]);
  expect(tiled).toMatchObject({ width: 602, height: 526 });
  // The corners count as flat, since the picture's edge is repeated around them.
  for (const at of [0, 601, 602 * 525, 602 * 526 - 1]) expected.set(tiled.data.subarray(4 * at, 4 * at + 4), 4 * at);
  expectClose(tiled.data, expected, { integer: 1 });
});

test.each([[[0, 0, 0]], [[255, 255, 255]], [[128, 128, 128]], [[0, 0, 204]]])(
  'the flat colour %j stays, up to the edges',
  async (colour) => {
    for (const side of [1, 20]) {
      const { data } = await upscaler.upscale(paint(side, side, () => colour));
      expectClose(data, paint(2 * side, 2 * side, () => [...colour, 255]).data, { integer: 0 });
    }
  },
);

test('flat areas keep their exact colours, up to one pixel from where they meet', async () => {
  const colourAt = (x, y) => (x >= 6 && x < 10 && y >= 5 ? [255, 255, 255] : [26, 101, 171]);
  const result = await upscaler.upscale(paint(20, 20, colourAt));
  const isOnEdge = (x, y) => x >= 11 && x <= 20 && y >= 9 && !(x > 12 && x < 19 && y > 10);
  const expected = paint(40, 40, (x, y) =>
    isOnEdge(x, y) ? pixelAt(result, x, y) : [...colourAt(x >> 1, y >> 1), 255],
  );
  expect([...result.data]).toEqual([...expected.data]);
});

test('alpha is kept, and hidden colours make no fringe', async () => {
  const stripes = [
    [0, 0, 0, 0],
    [250, 200, 40, 255],
    [250, 200, 40, 100],
  ];
  const result = await upscaler.upscale(paint(36, 16, (x) => stripes[Math.floor(x / 12)]));
  const row = Array.from({ length: 72 }, (_, x) => pixelAt(result, x, 16));
  expect([0, 22, 25, 46, 49, 71].map((x) => row[x][3])).toEqual([0, 0, 255, 255, 100, 100]);
  for (const pixel of row.filter(([, , , alpha]) => alpha > 0)) {
    expectClose([...pixel].slice(0, 3), [250, 200, 40], { absolute: 7 });
  }
});

test('stops on abort, and refuses too many pixels or a model of another kind', async () => {
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort('enough') };
  await expect(upscaler.upscale(samplePath, options)).rejects.toBe('enough');
  const huge = { data: new Uint8Array(9000 * 8000), width: 9000, height: 8000 };
  await expect(upscaler.upscale(huge)).rejects.toMatchObject({ code: 'limit' });
  const graph = createGraph();
  await using other = await createUpscaler({ model: graph.build({ y: graph.input('x', 'float32') }) });
  await expect(other.upscale(samplePath)).rejects.toThrow('no 2x upscaler');
});

test.each([
  [null, /options/],
  [{ signal: 'now' }, /signal/],
  [{ onProgress: 5 }, /onProgress/],
])('every entry refuses the options %j', async (options, message) => {
  const failure = { name: 'TenselError', code: 'invalid-input', message: expect.stringMatching(message) };
  await expect(createUpscaler(options)).rejects.toMatchObject(failure);
  await expect(createTextReader(options)).rejects.toMatchObject(failure);
  await expect(createFaceFinder(options && { ...options, model: modelFile })).rejects.toMatchObject(failure);
  await expect(decodePicture(samplePath, options)).rejects.toMatchObject(failure);
  await expect(upscaler.upscale(samplePath, options)).rejects.toMatchObject(failure);
});

test('raw pixels of 2 GiB are past a limit', async () => {
  const picture = { data: new Uint8Array(2 ** 31), width: 2 ** 15, height: 2 ** 14 };
  await expect(decodePicture(picture)).rejects.toMatchObject({ code: 'limit' });
});

test.each(['../README.md', '../../../docs/vision.md'])('the examples in %s hold', async (page) => {
  const options = {
    cwd: fileURLToPath(new URL('../../../scripts', import.meta.url)),
    importFrom: new URL('.', import.meta.url),
  };
  expect((await runReadmeExamples(new URL(page, import.meta.url), options)).checked).toBeGreaterThan(1);
});
