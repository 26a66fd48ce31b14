import { readFileSync } from 'node:fs';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { colorDetector, PORTRAIT_SVG } from '@tensel/testing/vision-jobs';
import { createFaceFinder, type FaceFinder } from '@tensel/vision';
import sharp from 'sharp';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { closerScales } from '../src/faces/search.ts';
import { locateMediaPipeModel } from '../src/host/node.ts';
import { fastBackend } from './backend.ts';

const zoo = (...path) => testDataPath('zoo', ...path);
const portrait = Buffer.from(PORTRAIT_SVG);
const near = (point, distance) => point.map((value) => expect.closeTo(value, -Math.log10(2 * distance)));

describe('the default model', () => {
  let finder: FaceFinder;
  beforeAll(async () => {
    finder = await createFaceFinder({ backend: fastBackend });
  });
  afterAll(() => finder.dispose());

  test('puts the key points on a face that is letterboxed', async () => {
    const wide = await sharp(portrait).extend({ left: 144, background: '#cfd8dc' }).toBuffer();
    const { faces } = await finder.find(wide, { minSize: 40 });
    expect(faces).toHaveLength(1);
    const [rightEye, leftEye, mouth] = [near([253, 104], 5), near([291, 104], 5), near([272, 147], 5)];
    expect(faces[0].keypoints).toMatchObject({ rightEye, leftEye, mouth });
  });

  test('finds small faces in tiles, each once, unless minSize says that they are not wanted', async () => {
    const input = await sharp(portrait).resize(64).toBuffer();
    const places = [0, 150, 225, 410, 570];
    const group = await sharp({ create: { width: 640, height: 64, channels: 3, background: '#cfd8dc' } })
      .composite(places.map((left) => ({ input, left, top: 0 })))
      .png()
      .toBuffer();
    const { faces } = await finder.find(group);
    const noses = faces.map(({ keypoints }) => keypoints.nose).sort((a, b) => a[0] - b[0]);
    expect(noses).toEqual(places.map((left) => near([left + 32, 32], 3)));
    expect((await finder.find(group, { minSize: 64 })).faces.length).toBeLessThan(places.length);
  });

  test('finds a face that fills the picture, and none in an empty one', async () => {
    const close = await sharp(portrait).extract({ left: 86, top: 80, width: 84, height: 84 }).toBuffer();
    const { faces } = await finder.find(close);
    expect(faces.map(({ keypoints }) => keypoints.rightEye)).toEqual([near([23, 24], 5)]);
    expect(await finder.find({ data: Uint8Array.of(200), width: 1, height: 1 })).toEqual({ faces: [] });
  });

  test.each([{ minSize: 0 }, { minSize: Number.NaN }, { minConfidence: 2 }])('refuses %o', async (options) => {
    await expect(finder.find(portrait, options)).rejects.toMatchObject({ code: 'invalid-input' });
  });

  test.runIf(hasTestData)('finds one face in the photo of the astronaut', async () => {
    const { faces } = await finder.find(zoo('images', 'astronaut.jpg'));
    expect(faces.map(({ keypoints }) => keypoints.rightEye)).toEqual([near([203, 102], 4)]);
  });
});

test.runIf(hasTestData)("the short-range model gives what MediaPipe's own library does in Chromium", async () => {
  const model = locateMediaPipeModel('face_detection', 'face_detection_short_range.tflite');
  await using finder = await createFaceFinder({ model, backend: fastBackend });
  const { faces } = await finder.find(zoo('images', 'astronaut.jpg'));
  const recorded = [
    178.8, 80.9, 271.8, 174, 204.9, 100, 249.4, 108, 223.8, 123.3, 220.4, 144.4, 177.6, 109.1, 271.3, 124.9,
  ];
  expect(faces.map(({ box, keypoints }) => [box[0], box[2], ...Object.values(keypoints)].flat())).toEqual([
    near(recorded, 0.25),
  ]);
});

test.each([
  [[4000, 3000], 62.5],
  [[500, 5000], 50],
  [[641, 479], 20],
])('in %j, a face that one scale may miss lies whole in a tile of the next', (size, minSize) => {
  let side = Math.max(...size);
  for (const { crops } of closerScales(size, 1 / 12, minSize)) {
    const face = side / 12;
    const holds = ([x, y]) =>
      crops.some(
        (crop) => x >= crop.x && y >= crop.y && x + face <= crop.x + crop.width && y + face <= crop.y + crop.height,
      );
    const diagonal = Array.from({ length: 500 }, (_, step) => size.map((length) => (step / 500) * (length - face)));
    expect(diagonal.filter((corner) => !holds(corner))).toEqual([]);
    side = Math.max(crops[0].width, crops[0].height);
  }
  expect(side / 12).toBeLessThanOrEqual(minSize + 1);
});

test('a model of another kind is refused when the finder is made', async () => {
  await expect(createFaceFinder({ model: colorDetector(), backend: 'reference' })).rejects.toMatchObject({
    code: 'invalid-model',
    message: expect.stringMatching(/no UltraFace model, nor a BlazeFace one: it gives ".*" \[1, 6, 84\]/),
  });
});

describe.runIf(hasTestData)('UltraFace', () => {
  test.each(['ultraface-rfb-320/model.mnn', 'ultraface-rfb-320-onnx/model.onnx'])(
    'finds the recorded face with %s',
    async (file) => {
      const { face } = JSON.parse(readFileSync(zoo('images', 'photo.json'), 'utf8'));
      const [left, top, right, bottom] = face.box;
      await using finder = await createFaceFinder({ model: zoo(file), backend: 'cpu' });
      const { faces } = await finder.find(zoo('images', 'astronaut.jpg'));
      expect(faces.map(Object.keys)).toEqual([['confidence', 'box']]);
      expect(faces[0].confidence).toBeCloseTo(face.score, 5);
      const corners = [left, top, right, top, right, bottom, left, bottom];
      expect(faces[0].box.flat()).toEqual(corners.map((value) => expect.closeTo(value, 0)));
      expect((await finder.find(zoo('images', 'page.png'))).faces).toEqual([]);
    },
  );

  test('finds two faces in a wide picture', async () => {
    const input = zoo('images', 'astronaut.jpg');
    const pair = await sharp(input).extend({ right: 512, extendWith: 'repeat' }).toBuffer();
    await using finder = await createFaceFinder({ model: zoo('ultraface-rfb-320', 'model.mnn'), backend: 'cpu' });
    const { faces } = await finder.find(pair);
    const centres = faces.map(({ box }) => (box[0][0] + box[2][0]) / 2).sort((a, b) => a - b);
    expect(centres).toEqual([expect.closeTo(224, -1.4), expect.closeTo(736, -1.4)]);
  });
});
