// Faces, cut-outs and objects in an app that names no model file but its detector's.
import { execSync } from 'node:child_process';
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { colorDetector, PORTRAIT_SVG, SQUARES_SVG } from '@tensel/testing/vision-jobs';
import sharp from 'sharp';
import { build, defaultClientConditions } from 'vite';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { newPage, serve } from './browser.ts';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
let app: string;

beforeAll(async () => {
  app = await mkdtemp(join(tmpdir(), 'tensel-objects-'));
  await cp(pathOf('app/index.html'), join(app, 'index.html'));
  await cp(pathOf('app/objects.js'), join(app, 'main.js'));
  await symlink(pathOf('../node_modules'), join(app, 'node_modules'));
  await mkdir(join(app, 'public'));
  await writeFile(join(app, 'public/colors.onnx'), colorDetector());
  await sharp(Buffer.from(PORTRAIT_SVG)).toFile(join(app, 'public/portrait.png'));
  await sharp(Buffer.from(SQUARES_SVG)).toFile(join(app, 'public/squares.png'));
  // The one step that the manual asks for.
  execSync('mkdir -p public/mediapipe-models && cp node_modules/@mediapipe/*/*.tflite public/mediapipe-models', {
    cwd: app,
  });
  const resolve = { conditions: ['@tensel/source', ...defaultClientConditions] };
  await build({ root: app, base: './', logLevel: 'error', resolve, build: { minify: false } });
});
afterAll(() => rm(app, { recursive: true, force: true }));

it.each(['cpu', 'webgpu'])('the jobs take an ImageBitmap on %s', async (backend) => {
  const url = await serve(join(app, 'dist'));
  const { page } = await newPage(url);
  await page.goto(url);
  const { backends, faces, objects, alpha } = await page.evaluate((name) => globalThis.runJobs(name), backend);
  expect(backends).toEqual([backend, backend, backend]);
  expect(faces.map(({ keypoints }) => keypoints.leftEye)).toEqual([
    [147, 104].map((value) => expect.closeTo(value, -1)),
  ]);
  expect(objects.map(({ label, box }) => [label, ...box[0], ...box[2]])).toEqual([
    ['red', 32, 0, 64, 32],
    ['blue', 96, 32, 128, 64],
  ]);
  // Across the face, at the height of the nose.
  expect([20, 70, 100, 156, 186, 236].map((x) => alpha[120 * 256 + x])).toEqual([0, 0, 255, 255, 0, 0]);
});
