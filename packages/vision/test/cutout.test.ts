import { hasTestData, testDataPath } from '@tensel/testing/data';
import { colorDetector, PORTRAIT_SVG } from '@tensel/testing/vision-jobs';
import { type BackgroundRemover, createBackgroundRemover, decodePicture } from '@tensel/vision';
import { createGraph } from 'tensel';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fastBackend } from './backend.ts';

const pixelAt = ({ data, width }, x, y) => [...data.subarray(4 * (y * width + x), 4 * (y * width + x + 1))];

function meanAlpha(picture, [left, top, right, bottom]) {
  let sum = 0;
  for (let y = top; y < bottom; y++) for (let x = left; x < right; x++) sum += pixelAt(picture, x, y)[3];
  return sum / ((right - left) * (bottom - top));
}

describe('the default model', () => {
  let remover: BackgroundRemover;
  beforeAll(async () => {
    remover = await createBackgroundRemover({ backend: fastBackend });
  });
  afterAll(() => remover.dispose());

  test('keeps a person in their own colours, and leaves nothing of the background', async () => {
    const picture = await decodePicture(Buffer.from(PORTRAIT_SVG));
    const cutout = await remover.remove(picture);
    for (const place of [
      [128, 50],
      [128, 120],
      [70, 240],
    ])
      expect(pixelAt(cutout, ...place)).toEqual(pixelAt(picture, ...place));
    for (const place of [
      [0, 0],
      [65, 120],
      [190, 120],
      [255, 200],
    ])
      expect(pixelAt(cutout, ...place)).toEqual([0, 0, 0, 0]);
  });

  test.runIf(hasTestData)('parts the astronaut from the flag, the wall and the shuttle', async () => {
    const cutout = await remover.remove(testDataPath('zoo', 'images', 'astronaut.jpg'));
    const kept = [
      [190, 40, 260, 160],
      [70, 260, 290, 440],
    ];
    const removed = [
      [0, 0, 140, 130],
      [0, 130, 60, 220],
      [320, 0, 512, 230],
    ];
    for (const area of kept) expect(meanAlpha(cutout, area)).toBeGreaterThan(254);
    for (const area of removed) expect(meanAlpha(cutout, area)).toBeLessThan(1);
  });
});

/** A model whose mask is `finish` of the picture's red, as it arrives, and whose second output is no mask. */
function matte(shape, finish, channelAxis = 1) {
  const graph = createGraph();
  const input = graph.input('input', 'float32', shape);
  const red = graph.apply('slice', [input, [0], [1], [channelAxis]]);
  return graph.build({ mask: finish(graph, red), features: input });
}

const probability = (graph, red) => graph.apply('sigmoid', [red]);
const logits = (graph, red) => graph.apply('sub', [red, 2]);
const flat = (...channels) => ({ data: Uint8Array.from(channels), width: 1, height: 1 });
const opacityOf = (logit) => (255 * (1 / (1 + Math.exp(-logit)) - 0.02)) / 0.96;

describe('a matting model', () => {
  const imageNet = (200 / 255 - 0.485) / 0.229;

  test.each([
    ['U2-Net', matte([1, 3, 32, 32], probability), {}, imageNet],
    ['U2-Net of any size', matte([null, 3, null, null], probability), {}, imageNet],
    ['U2-Net with its channels last', matte([1, 260, 260, 3], probability, 3), {}, imageNet],
    ['ISNet', matte([1, 3, 1024, 1024], probability), {}, 200 / 255 - 0.5],
    ['a model of logits', matte([1, 3, 32, 32], logits), {}, imageNet - 2],
    ['a model with its own mean and scale', matte([1, 3, 32, 32], probability), { mean: 100, scale: 0.02 }, 2],
  ])('gives %s its normalisation', async (_, model, options, logit) => {
    await using remover = await createBackgroundRemover({ model, backend: fastBackend, ...options });
    const { data } = await remover.remove(flat(200, 10, 20));
    expect([...data]).toEqual([200, 10, 20, Math.round(opacityOf(logit))]);
  });

  test("stretches the mask over the picture, and multiplies it by the picture's alpha", async () => {
    const model = matte([1, 3, 8, 8], (graph, red) => probability(graph, graph.apply('mul', [red, 100])));
    await using remover = await createBackgroundRemover({ model, backend: 'reference' });
    const [width, height] = [64, 24];
    // Grey and alpha: light in the top left quarter, and half transparent in the first column.
    const levels = Array.from({ length: width * height }, (_, at) => [
      at % width < 32 && at < 12 * width ? 250 : 5,
      at % width === 0 ? 128 : 255,
    ]);
    const cutout = await remover.remove({ data: Uint8Array.from(levels.flat()), width, height });
    expect([pixelAt(cutout, 0, 0), pixelAt(cutout, 27, 9)]).toEqual([
      [250, 250, 250, 128],
      [250, 250, 250, 255],
    ]);
    expect([meanAlpha(cutout, [36, 0, 64, 24]), meanAlpha(cutout, [0, 14, 64, 24])]).toEqual([0, 0]);
  });

  test.each([
    ['a detector', colorDetector(), /\[1, 6, 84\]/],
    ['a model of depths', matte([1, 3, 8, 8], (graph, red) => graph.apply('add', [red, 9])), /from 0 to 1/],
    ['an upscaler', new URL('../models/upscaler.mnn', import.meta.url), /\[1, 3, \d+, \d+\]/],
  ])('refuses %s when the remover is made', async (_, model, message) => {
    const attempt = createBackgroundRemover({ model, backend: 'cpu' });
    await expect(attempt).rejects.toThrow(/^this is no matting model/);
    await expect(attempt).rejects.toMatchObject({ code: 'invalid-model', message: expect.stringMatching(message) });
  });

  test('refuses a mean for two channels when the remover is made', async () => {
    const attempt = createBackgroundRemover({
      model: matte([1, 3, 8, 8], probability),
      mean: [1, 2],
      backend: 'reference',
    });
    await expect(attempt).rejects.toMatchObject({ code: 'invalid-input', message: expect.stringContaining('mean') });
  });
});
