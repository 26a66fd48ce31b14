// The live page. With the external test data, Chromium's camera shows a portrait.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { afterAll, expect, it } from 'vitest';
import { addChromiumFlag } from './browser.ts';
import { after, fileOf, letGo, outcome, turnTo, visit } from './visitor.ts';

const portrait = hasTestData ? readFileSync(testDataPath('zoo', 'images', 'astronaut.jpg')) : undefined;
if (portrait) {
  const folder = mkdtempSync(join(tmpdir(), 'tensel-camera-'));
  writeFileSync(join(folder, 'portrait.mjpeg'), portrait);
  addChromiumFlag(`--use-file-for-fake-video-capture=${join(folder, 'portrait.mjpeg')}`);
  afterAll(() => rmSync(folder, { recursive: true }));
}

/** Resolves to a function that tells whether the camera is still on. */
async function startCamera(page) {
  await page.getByRole('button', { name: 'Start the camera' }).click();
  await page.getByText('Live on CPU.').waitFor();
  const track = await page.locator('#live-page video').evaluateHandle((video) => video.srcObject.getTracks()[0]);
  return () => track.evaluate(({ readyState }) => readyState === 'live');
}

it('shows frames a second, and has the camera on only while the visitor wants it', async () => {
  const { page } = await visit({ permissions: ['camera'] });
  expect(await turnTo(page, 'Live')).toBe('The camera is off.');
  let isOn = await startCamera(page);
  await page.getByText('frames a second').waitFor();
  expect(Number(await page.textContent('#frame-rate'))).toBeGreaterThan(0);
  await page.getByLabel('Keep').check();
  await expect.poll(() => page.locator('#live-steps td').count()).toBe(2);
  expect(await isOn()).toBe(true);

  await page.getByRole('button', { name: 'Stop' }).click();
  expect([await outcome(page), await isOn()]).toEqual(['Stopped.', false]);
  isOn = await startCamera(page);
  await page.getByRole('link', { name: 'Your model' }).click();
  await page.getByText('No model is open yet.').waitFor();
  expect([await turnTo(page, 'Live'), await isOn()]).toEqual(['The camera is off.', false]);
});

it.skipIf(!portrait)('marks a face with its key points and cuts the person out, live and in a photo', async () => {
  const { page } = await visit({ permissions: ['camera'] });
  const expectPortrait = async () => {
    const { boxes, points, alphas } = await page.evaluate(() => {
      const numbersIn = (path) =>
        path
          .getAttribute('d')
          .match(/[\d.]+,[\d.]+/g)
          .map((pair) => pair.split(',').map(Number));
      const canvas = document.querySelector('#live-cutout');
      const points = [...document.querySelectorAll('#live-faces .points')].flatMap(numbersIn);
      const alphaAt = ([x, y]) => canvas.getContext('2d').getImageData(x, y, 1, 1).data[3];
      const boxes = [...document.querySelectorAll('#live-faces .box')].map(numbersIn);
      return { boxes, points, alphas: [points[2], [0.9 * canvas.width, 10]].map(alphaAt) };
    });
    expect([boxes.length, points.length, alphas]).toEqual([1, 6, [255, 0]]);
    const [[left, top], , [right, bottom]] = boxes[0];
    expect(points.slice(0, 4).every(([x, y]) => x > left && x < right && y > top && y < bottom)).toBe(true);
  };
  await turnTo(page, 'Live');
  const isOn = await startCamera(page);
  await expectPortrait();

  await letGo(page, fileOf('portrait.jpg', portrait, 'image/jpeg'));
  expect([await outcome(page), await isOn()]).toEqual(['Found 1 face in “portrait.jpg” on CPU.', false]);
  await expectPortrait();
  await after(page, () => page.getByLabel('Ignore').check());
  expect(await page.locator('#live-faces path').count()).toBe(0);
});
