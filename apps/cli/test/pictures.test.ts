import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import sharp from 'sharp';
import { beforeAll, describe, expect, test } from 'vitest';
import { createWorkspace, expectFailure, rootPath, runNode, samplePath } from './program.ts';

const { tensel, json, folder, path, write } = createWorkspace();
const LINE = 'Three neural networks read this picture,';

beforeAll(async () => {
  await sharp(samplePath).extract({ left: 20, top: 90, width: 380, height: 38 }).toFile(path('line.png'));
  mkdirSync(path('other'));
  copyFileSync(path('line.png'), path('other/line.png'));
  write('paint.bmp', 'BM'.padEnd(99));
});

async function expectMarkAt(file, [x, y]) {
  const { data, info } = await sharp(path(file)).raw().toBuffer({ resolveWithObject: true });
  const at = (Math.round(y) * info.width + Math.round(x)) * info.channels;
  expect(data[at] - data[at + 1]).toBeGreaterThan(90);
}

describe('ocr', () => {
  test('prints the text and nothing else', async () => {
    expect(await tensel('ocr', 'line.png')).toEqual({ code: 0, stdout: `${LINE}\n`, stderr: '' });
  });

  test('goes on past a bad file, shows progress and draws the boxes', async () => {
    const { code, stdout, stderr } = await tensel(
      'ocr',
      'line.png',
      'paint.bmp',
      'other/line.png',
      '--json',
      '--draw',
      'boxes',
    );
    const results = stdout.trimEnd().split('\n').map(JSON.parse);
    expect(code).toBe(1);
    expect(results).toMatchObject([
      { file: 'line.png', lines: [{ text: LINE }] },
      { file: 'paint.bmp', error: expect.stringContaining('JPEG, PNG') },
      { file: 'other/line.png', lines: [{ text: LINE }] },
    ]);
    expect(stderr).toMatch(/\[2\/3\] paint\.bmp\nerror: paint\.bmp: /);
    for (const name of ['line', 'line-2']) await expectMarkAt(`boxes/${name}.boxes.png`, results[0].lines[0].box[0]);
  });

  test.each([
    ['a drawing over its picture', 'line.png --draw other/../line.png', 2, /overwritten/],
    ['one drawing of two pictures', 'line.png other/line.png --draw both.png', 2, /folder/],
    ['a recogniser that is no model', 'line.png --recognizer line.png', 1, /recognizer.*no ONNX, MNN or TFLite/],
  ])('refuses %s', async (_, args, code, message) => {
    expectFailure(await tensel('ocr', ...args.split(' ')), code, message);
  });
});

describe('faces', () => {
  test.runIf(hasTestData)('finds and draws the recorded face', async () => {
    const photo = testDataPath('zoo', 'images', 'astronaut.jpg');
    const mnn = testDataPath('zoo', 'ultraface-rfb-320', 'model.mnn');
    const { faces } = await json('faces', photo, '--model', mnn, '--draw', 'face.png');
    expect(faces.map(({ box }) => [...box[0], ...box[2]].map(Math.floor))).toEqual([[178, 63, 268, 173]]);
    await expectMarkAt('face.png', faces[0].box[0]);

    const onnx = testDataPath('zoo', 'ultraface-rfb-320-onnx', 'model.onnx');
    const { stdout } = await tensel('faces', photo, 'line.png', '--model', onnx);
    expect(stdout).toMatch(/astronaut\.jpg <==\nface +left 179 +top 63 .*\n\n==> line\.png <==\nno face\n$/);
  });
});

describe('upscale', () => {
  test('writes the format that the name says, with alpha only where there was one', async () => {
    expect(await json('upscale', 'line.png', '-o', 'big/line.png')).toMatchObject({ width: 760, height: 76 });
    expect(await sharp(path('big/line.png')).metadata()).toMatchObject({ format: 'png', width: 760, channels: 3 });
    await sharp(path('line.png')).ensureAlpha(0.5).toFile(path('glass.png'));
    expect((await tensel('upscale', 'glass.png', '-o', 'glass.WEBP')).stdout).toContain('760x76');
    expect(await sharp(path('glass.WEBP')).metadata()).toMatchObject({ format: 'webp', height: 76, channels: 4 });
  });

  test.each([
    ['an unknown extension', 'line.png -o out.xyz', 2, /\.png, \.jpg/],
    ['an output over the input', 'line.png -o line.png', 2, /overwritten/],
    ['a file that is no picture', 'paint.bmp -o out.png', 1, /paint\.bmp.*JPEG/],
    ['a path that cannot be written', 'line.png -o paint.bmp/out.png', 1, /cannot write/],
  ])('refuses %s', async (_, args, code, message) => {
    const before = readFileSync(path('line.png'));
    expectFailure(await tensel('upscale', ...args.split(' ')), code, message);
    expect(readFileSync(path('line.png')).equals(before)).toBe(true);
  });
});

describe('npm start', () => {
  const start = (...args) =>
    runNode([rootPath('scripts/start.js'), ...args], { env: { ...process.env, INIT_CWD: folder } });

  test('reads the sample and upscales it', async () => {
    const { code, stdout } = await start();
    expect(code).toBe(0);
    expect(stdout).toMatch(/Hello from Tensel\n.*(cpu|webgpu) backend in \d+ ms.*sample-2x\.png: 960x380/s);
    expect(existsSync(rootPath('sample-2x.png'))).toBe(true);
  });

  test("passes arguments on, in the user's folder", async () => {
    expect(JSON.parse((await start('ocr', 'line.png', '--json')).stdout).lines[0].text).toBe(LINE);
  });
});
