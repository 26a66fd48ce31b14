import { colorDetector, PORTRAIT_SVG, SQUARES_SVG } from '@tensel/testing/vision-jobs';
import sharp from 'sharp';
import { beforeAll, expect, test } from 'vitest';
import { createWorkspace, expectFailure } from './program.ts';

const { tensel, json, path, write } = createWorkspace();
const MARK = [0xf0, 0x2d, 0x7d];

beforeAll(() => {
  write('portrait.svg', PORTRAIT_SVG);
  write('squares.svg', SQUARES_SVG);
  write('colors.onnx', colorDetector());
});

async function pixelAt(file, [x, y]) {
  const area = { left: Math.floor(x), top: Math.floor(y), width: 1, height: 1 };
  return [...(await sharp(path(file)).extract(area).raw().toBuffer())];
}

test('faces needs no model, and draws the key points', async () => {
  const { faces } = await json('faces', 'portrait.svg', '--min-size', '64', '--draw', 'face.png');
  expect(faces.map(({ keypoints }) => keypoints.rightEye)).toEqual([
    [109, 104].map((value) => expect.closeTo(value, -1)),
  ]);
  expect(await pixelAt('face.png', faces[0].keypoints.rightEye)).toEqual([...MARK, 255]);
});

test('detect prints and draws its objects, and markup in a label stays text', async () => {
  const markup = '</text><rect width="999" height="999"/>&\u0001';
  write('labels.txt', `${markup}\nsky\n`);
  expect(
    await json('detect', 'squares.svg', '-m', 'colors.onnx', '--labels', 'labels.txt', '--draw', 'marked.png'),
  ).toEqual({
    file: 'squares.svg',
    objects: [
      {
        label: markup,
        confidence: expect.closeTo(1, 3),
        box: [
          [32, 0],
          [64, 0],
          [64, 32],
          [32, 32],
        ],
      },
      {
        label: 'sky',
        confidence: expect.closeTo(0.8, 3),
        box: [
          [96, 32],
          [128, 32],
          [128, 64],
          [96, 64],
        ],
      },
    ],
  });
  expect(await pixelAt('marked.png', [96, 50])).toEqual([...MARK, 255]);
  expect(await pixelAt('marked.png', [5, 55])).toEqual([255, 255, 255, 255]);

  const { stdout } = await tensel('detect', 'squares.svg', '-m', 'colors.onnx', '--min-confidence', '0.9');
  expect(stdout).toBe('red  left 32  top 0  right 64  bottom 32  confidence 1.000\n');
});

test('cutout writes the person with a transparent background', async () => {
  expect(await json('cutout', 'portrait.svg', '--output', 'cutout.png')).toMatchObject({ width: 256, height: 256 });
  expect(await pixelAt('cutout.png', [128, 240])).toEqual(await pixelAt('portrait.svg', [128, 240]));
  expect(await pixelAt('cutout.png', [20, 20])).toEqual([0, 0, 0, 0]);
});

test('cutout refuses a model of another kind', async () => {
  expectFailure(await tensel('cutout', 'portrait.svg', '-o', 'out.png', '-m', 'colors.onnx'), 1, /no matting model/);
});
