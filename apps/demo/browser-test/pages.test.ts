// What does not depend on the backend.
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import sharp from 'sharp';
import { describe, expect, it } from 'vitest';
import {
  after,
  drop,
  enter,
  fileOf,
  meansModel,
  outcome,
  pick,
  pictureFile,
  plainPicture,
  save,
  turnTo,
  visit,
} from './visitor.ts';

/** Red on the left and blue on the right. */
async function twoColours() {
  const raw = { width: 2, height: 1, channels: 3 } as const;
  const png = await sharp(Uint8Array.of(255, 0, 0, 0, 0, 255), { raw })
    .png()
    .toBuffer();
  return fileOf('two.png', png, 'image/png');
}

describe.each([true, false])('isolated: %s', (isolated) => {
  it('keeps the time of each backend side by side', async () => {
    const { page } = await visit({ isolated, backend: 'auto' });
    expect(await drop(page, meansModel())).toMatch(/on CPU\.$/);
    expect(await after(page, () => page.getByLabel('WebGPU').check())).toMatch(/on WebGPU\.$/);
    const time = expect.stringMatching(/^[\d.]+\sm?s$/);
    expect(await page.locator('#model-times td').allTextContents()).toEqual(['CPU', time, time, 'WebGPU', time, time]);
  });

  it('shows the progress of a download, stays usable meanwhile, and can stop it', async () => {
    const middleware = (request, response, next) => {
      if (!request.url.endsWith('.mnn')) return next();
      response.writeHead(200, { 'content-length': 8000 }).write(new Uint8Array(2000));
    };
    const { page } = await visit({ isolated, middleware });
    await page.getByRole('link', { name: 'Upscale' }).click();
    await page.getByText('2 kB of 8 kB').waitFor();
    expect(await page.getByRole('progressbar', { name: 'Downloading' }).getAttribute('value')).toBe('0.25');

    await page.getByRole('button', { name: 'Stop' }).click();
    expect(await outcome(page)).toBe('Stopped.');
    expect(await drop(page, meansModel())).toMatch(/^Ran on/);
  });

  it('samples the picture and its surroundings', async () => {
    const { page } = await visit({ isolated });
    await drop(page, await twoColours());
    await turnTo(page, 'Sampler');
    const choose = (label, value) => after(page, () => page.getByLabel(label).selectOption(value));
    await after(page, () => page.getByLabel('Texels').fill('2'));
    const read = async () => (await page.textContent('#sampler-code')).split('// ')[1];
    const pixelAt = (x) =>
      page.locator('#samples').evaluate((canvas, x) => [...canvas.getContext('2d').getImageData(x, 180, 1, 1).data], x);
    // Right of the picture, at x = 1.3767.
    const outside = () => pixelAt(612);

    expect([await outside(), await read()]).toEqual([[0, 0, 255, 255], '→ [0, 0, 1, 1]']);
    await choose('Addressing', 'repeat');
    expect([await outside(), await read()]).toEqual([[255, 0, 0, 255], '→ [1, 0, 0, 1]']);
    await choose('Filter', 'linear');
    expect(await outside()).toEqual([190, 0, 65, 255]);
    await choose('Channel order', 'r');
    expect(await outside()).toEqual([190, 0, 0, 255]);
    expect(await choose('Channel type', 'signed-int8')).toMatch(/linear.*\.$/i);
    expect(await read()).toMatch(/^throws: .*linear/);
    await choose('On integers', 'round');
    expect([await outside(), await read()]).toEqual([[95, 0, 0, 255], '→ [127, 0, 0, 1]']);
    await choose('Addressing', 'clamp');
    expect(await outside()).toEqual([0, 0, 0, 255]);

    await after(page, () => page.locator('#samples').click());
    expect(Number(await page.getByLabel('x', { exact: true }).inputValue())).toBeCloseTo(0.5, 1);

    // With no addressing, the view and the read stand or fall apart.
    await choose('Filter', 'nearest');
    expect(await choose('Addressing', 'none')).toMatch(/outside it are undefined/);
    expect([await pixelAt(340), await outside()]).toEqual([
      [127, 0, 0, 255],
      [0, 0, 0, 0],
    ]);
    const readAt = async (x) => {
      await after(page, () => page.getByLabel('x', { exact: true }).fill(x));
      return [await read(), await pixelAt(340)];
    };
    expect(await readAt('1.5')).toEqual([expect.stringMatching(/^throws: Texel 3 along x/), [127, 0, 0, 255]]);
    expect(await readAt('0.5')).toEqual(['→ [0, 0, 0, 1]', [127, 0, 0, 255]]);
  });
});

it('shows what pictures and models say as text', async () => {
  const { page } = await visit();
  const name = '"></text><b>bold</b><script>&amp;';
  await drop(page, { ...meansModel({ input: name, output: `${name}!` }), name: '<b>.onnx' });
  await page.locator('#graph svg').waitFor();
  expect(await page.locator('#graph text').first().textContent()).toBe(name);
  expect(await page.locator('#model-page strong').allTextContents()).toEqual([name, `${name}!`]);
  expect(await page.textContent('#profile button')).toBe(`/${name}!`);
  const svg = await save(page, 'Save SVG');
  expect(String(svg.bytes)).toMatch(/^<svg/);
  expect(String(svg.bytes)).not.toMatch(/<b>|<script/);

  await drop(page, pictureFile('markup.png'));
  await turnTo(page, 'Read text');
  expect(await page.locator('#lines li, #text-layer div').allTextContents()).toEqual(Array(2).fill('<b>bold</b>'));
  expect(await page.locator('main b, main script').count()).toBe(0);
});

it('says in a sentence what went wrong, and goes on', async () => {
  let isServed = false;
  const middleware = (request, response, next) =>
    isServed || !request.url.endsWith('.mnn') ? next() : response.writeHead(404).end();
  const { page } = await visit({ middleware });
  expect(await pick(page, 'Choose a picture', fileOf('notes.png', 'no picture', 'image/png'))).toMatch(
    /^“notes.png” cannot be opened as a picture: .*\.$/,
  );
  expect(await after(page, () => page.getByRole('button', { name: 'Camera' }).click())).toMatch(/^Th.* camera.*\.$/);
  expect(await drop(page, fileOf('page.onnx', '<!doctype html>'))).toMatch(
    /^“page.onnx” cannot be opened: .* an HTML .*\.$/,
  );

  const writer = new OnnxWriter();
  writer.output(writer.node('com.example.Teleport', [writer.input('x', 'float32', [1])]));
  expect(await drop(page, fileOf('odd.onnx', writer.bytes()))).toMatch(/^This model cannot run, .*Teleport.*\.$/);
  expect(await page.textContent('#graph .missing text')).toContain('Teleport');

  await drop(page, meansModel());
  const enterShape = (text) => enter(page.getByLabel('Shape'), text);
  expect(await enterShape('large')).toMatch(/^A shape is a list .* “large” is not\.$/);
  expect(await enterShape('1, 1, 8, 8')).toMatch(/^Input "image": it has shape \[1, 1, 8, 8\], but .*\.$/);
  expect(await enterShape('1x3x16x16')).toMatch(/^Ran on/);

  await drop(page, await plainPicture('red.png', '#f00'));
  expect(await turnTo(page, 'Upscale')).toMatch(/^“upscaler.*\.mnn” did not download from .* \(HTTP 404\): .*\.$/);
  isServed = true;
  expect(await after(page, () => page.getByRole('button', { name: 'Run again' }).click())).toMatch(/^Upscaled/);
});

it('takes pictures that are turned by EXIF, or drawn in SVG', async () => {
  const { page } = await visit();
  const turned = await sharp(pictureFile('gate.png').buffer).withMetadata({ orientation: 6 }).jpeg().toBuffer();
  await drop(page, fileOf('turned.jpg', turned, 'image/jpeg'));
  expect(await turnTo(page, 'Upscale')).toMatch(/^Upscaled 48 × 96 to 96 × 192/);
  expect(await sharp((await save(page, 'Save PNG')).bytes).metadata()).toMatchObject({ width: 96, height: 192 });

  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"><circle r="9"/></svg>';
  expect(await drop(page, fileOf('dot.svg', svg, 'image/svg+xml'))).toMatch(/^Upscaled 30 × 20/);
});

it('works by keyboard', async () => {
  const { page } = await visit();
  await drop(page, pictureFile('gate.png'));
  const tabTo = async (selector) => {
    for (let presses = 0; (await page.locator(`${selector}:focus-visible`).count()) === 0; presses++) {
      expect(presses).toBeLessThan(40);
      await page.keyboard.press('Tab');
    }
  };
  await tabTo('#try-upscaler');
  expect(await after(page, () => page.keyboard.press('Enter'))).toMatch(/^Ran on “gate.png”/);
  await tabTo('[href="#upscale"]');
  expect(await after(page, () => page.keyboard.press('Enter'))).toMatch(/^Upscaled/);
  await tabTo('[value=cpu]');
  await after(page, () => page.keyboard.press('ArrowLeft'));
  expect(await page.getByLabel('Auto').isChecked()).toBe(true);

  // Whether the middle of the view shows the picture from before or after upscaling.
  const { x, y, width, height } = await page.locator('#before').boundingBox();
  const shown = () => page.evaluate(([x, y]) => document.elementFromPoint(x, y).id, [x + width / 2, y + height / 10]);
  await tabTo('#split');
  await page.keyboard.press('Home');
  expect(await shown()).toBe('after');
  await page.keyboard.press('End');
  expect(await shown()).toBe('before');
});

it.each([
  ['light', 'rgb(246, 245, 242)'],
  ['dark', 'rgb(20, 22, 26)'],
])('fits a phone, in %s', async (colorScheme, background) => {
  const { page } = await visit({ colorScheme, viewport: { width: 320, height: 640 } });
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe(background);
  await drop(page, pictureFile('gate.png'));
  await drop(page, meansModel({ input: 'long_'.repeat(40), output: 'name_'.repeat(40) }));
  for (const name of ['Read text', 'Live', 'Upscale', 'Sampler', 'Your model']) {
    await turnTo(page, name);
    expect([name, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([name, 320]);
  }
});
