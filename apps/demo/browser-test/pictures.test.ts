// Opening pictures, and selecting the text in them.
import sharp from 'sharp';
import { expect, it } from 'vitest';
import {
  drop,
  fileOf,
  letGo,
  meansModel,
  outputValues,
  pictureFile,
  plainPicture,
  press,
  svgOf,
  turnTo,
  visit,
} from './visitor.ts';

it('reads an SVG that has only a viewBox, and copies the lines selected in it with breaks', async () => {
  const { page } = await visit({ permissions: ['clipboard-read', 'clipboard-write'] });
  const print = `<rect width="300" height="1100" fill="#fff"/>
    <g font-family="sans-serif" font-size="22"><text x="20" y="50">Green tea x2</text><text x="20" y="100">5.98</text></g>`;
  await drop(page, svgOf('viewBox="0 0 300 1100"', print));
  expect(await turnTo(page, 'Read text')).toMatch(/^Read 2 lines/);
  expect(await page.locator('#text-picture').evaluate(({ naturalHeight }) => naturalHeight)).toBe(1100);

  const [first, last] = await Promise.all(
    (await page.locator('#text-layer div').all()).map((line) => line.boundingBox()),
  );
  await page.mouse.move(first.x + 1, first.y + first.height / 2);
  await page.mouse.down();
  await page.mouse.move(last.x + last.width - 1, last.y + last.height / 2, { steps: 3 });
  await page.mouse.up();
  await page.keyboard.press('ControlOrMeta+C');
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('Green tea x2\n5.98');
});

it('draws an SVG that holds HTML, refuses a cut JPEG by name, and keeps the latest picture', async () => {
  const { page } = await visit();
  const html = '<div xmlns="http://www.w3.org/1999/xhtml" style="height: 20px; background: #00f"/>';
  await drop(
    page,
    meansModel(),
    svgOf('width="30" height="20"', `<foreignObject width="30" height="20">${html}</foreignObject>`),
  );
  expect(await outputValues(page)).toEqual([-1, -1, 1]);

  const jpeg = await sharp(pictureFile('gate.png').buffer).resize(400).jpeg().toBuffer();
  const cut = fileOf('cut.jpg', jpeg.subarray(0, jpeg.length / 2), 'image/jpeg');
  expect(await drop(page, cut)).toMatch(/^“cut.jpg” cannot be opened as a picture: .*cut short/);
  expect(await press(page, 'Run again')).toMatch(/^Ran on “drawing.svg”/);

  // One picture opens only when the test lets it.
  await page.evaluate(() => {
    const decode = createImageBitmap;
    globalThis.createImageBitmap = async (file) => {
      const bitmap = await decode(file);
      if (file.name === 'slow.png') await new Promise((resolve) => Object.assign(globalThis, { finishSlow: resolve }));
      return bitmap;
    };
  });
  await letGo(page, await plainPicture('slow.png', '#0f0'));
  await expect.poll(() => page.evaluate(() => 'finishSlow' in globalThis)).toBe(true);
  await drop(page, await plainPicture('quick.png', '#f00'));
  await page.evaluate(() => globalThis.finishSlow());
  expect(await press(page, 'Run again')).toMatch(/^Ran on “quick.png”/);
  expect(await outputValues(page)).toEqual([1, -1, -1]);
});
