import { MnnWriter } from '@tensel/testing/mnn-writer';
import { createUpscaler } from '@tensel/vision';
import sharp from 'sharp';
import { describe, expect, it } from 'vitest';
import {
  after,
  closeTo,
  drop,
  fileOf,
  meansModel,
  outputValues,
  pick,
  pictureFile,
  plainPicture,
  save,
  turnTo,
  visit,
} from './visitor.ts';

describe.each([
  { backend: 'cpu', label: 'CPU', isolated: true },
  { backend: 'cpu', label: 'CPU', isolated: false },
  { backend: 'webgpu', label: 'WebGPU', isolated: true },
  { backend: 'webgpu', label: 'WebGPU', isolated: false },
])('on $backend, isolated: $isolated', ({ backend, label, isolated }) => {
  const timed = (start) => new RegExp(`^${start} in [\\d.]+ m?s on ${label}\\.$`);

  it('reads text, which can be selected over the picture and copied', async () => {
    const { page } = await visit({ backend, isolated, permissions: ['clipboard-read', 'clipboard-write'] });
    expect(await page.evaluate(() => crossOriginIsolated)).toBe(isolated);
    await pick(page, 'Choose a picture', pictureFile('gate.png'));
    expect(await turnTo(page, 'Read text')).toMatch(timed('Read 1 line'));

    // The print runs from 13 to 83 of the picture's 96 pixels.
    const { x, y, width, height } = await page.locator('#text-picture').boundingBox();
    await page.mouse.move(x + (14 / 96) * width, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + (83 / 96) * width, y + height / 2, { steps: 3 });
    await page.mouse.up();
    expect(await page.evaluate(() => String(getSelection()))).toBe('Gate 7');

    await page.getByRole('button', { name: 'Copy' }).click();
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('Gate 7');
  });

  it('upscales as Node does', async () => {
    const { page } = await visit({ backend, isolated });
    const png = await sharp(pictureFile('gate.png').buffer).resize(40, 20).png().toBuffer();
    await drop(page, fileOf('small gate.png', png, 'image/png'));
    expect(await turnTo(page, 'Upscale')).toMatch(timed('Upscaled 40 × 20 to 80 × 40'));

    const saved = await save(page, 'Save PNG');
    const actual = await sharp(saved.bytes).ensureAlpha().raw().toBuffer();
    const upscaler = await createUpscaler({ backend: 'reference' });
    const { data: expected } = await upscaler.upscale(png);
    await upscaler.dispose();
    expect([saved.name, actual.length]).toEqual(['small gate-2x.png', expected.length]);
    expect(Math.max(...expected.map((level, index) => Math.abs(level - actual[index])))).toBeLessThanOrEqual(1);
  });

  it('runs a dropped ONNX file on pictures that are picked, dropped, pasted or taken, and on noise', async () => {
    const { page } = await visit({ backend, isolated, permissions: ['camera', 'clipboard-write'] });
    expect(await drop(page, meansModel())).toMatch(timed('Ran on “sample.jpg”'));
    expect(await page.locator('#profile tbody td').first().textContent()).toBe('/means');
    const hasOneThread = (await page.textContent('#model-times')).includes('not cross-origin isolated');
    const cores = await page.evaluate(() => navigator.hardwareConcurrency);
    if (backend === 'cpu') expect(hasOneThread).toBe(!isolated && cores > 1);

    await pick(page, 'Choose a picture', await plainPicture('red.png', '#f00'));
    expect(await outputValues(page)).toEqual(closeTo([1, -1, -1]));

    await drop(page, await plainPicture('orange.png', '#ff6600'));
    await after(page, () => page.getByLabel('Levels').selectOption('0 to 255'));
    await after(page, () => page.getByLabel('Channels').selectOption('BGR'));
    expect(await outputValues(page)).toEqual(closeTo([0, 102, 255]));

    const { buffer } = await plainPicture('blue.png', '#00f');
    await page.evaluate(
      (bytes) =>
        navigator.clipboard.write([new ClipboardItem({ 'image/png': new Blob([bytes], { type: 'image/png' }) })]),
      new Uint8Array(buffer),
    );
    await after(page, () => page.keyboard.press('ControlOrMeta+V'));
    expect(await outputValues(page)).toEqual(closeTo([255, 0, 0]));

    await page.getByRole('button', { name: 'Camera' }).click();
    await page.getByRole('dialog').waitFor();
    const track = await page.locator('video').evaluateHandle((video) => video.srcObject.getTracks()[0]);
    const taken = await after(page, () => page.getByRole('button', { name: 'Take the picture' }).click());
    expect(taken).toMatch(timed('Ran on “photo.png”'));
    // Chromium's stand-in for a camera shows green.
    const [blue, green, red] = await outputValues(page);
    expect(green).toBeGreaterThan(50 + Math.max(blue, red));
    expect(await track.evaluate(({ readyState }) => readyState)).toBe('ended');

    expect(await after(page, () => page.getByLabel('Noise').check())).toMatch(timed('Ran on noise'));
    expect(Math.max(...(await outputValues(page)).map(Math.abs))).toBeLessThan(0.2);
  });

  it('shows the graph of an MNN file and its time by node', async () => {
    const { page } = await visit({ backend, isolated });
    const writer = new MnnWriter();
    const image = writer.input('image', [1, 3, 4, 4]);
    writer.op('Softmax', [writer.op('ReLU', [image], { Relu: {} })], { Axis: { axis: 1 } });
    await drop(page, await plainPicture('red.png', '#f00'));
    const ran = await pick(page, 'Choose a model', fileOf('soft.mnn', writer.bytes()));
    expect(ran).toMatch(timed('Ran on “red.png”'));
    expect(await outputValues(page)).toEqual(closeTo(Array(6).fill(Math.E / (Math.E + 2))));

    const cards = page.locator('#graph .title');
    await expect.poll(() => cards.allTextContents()).toEqual(['image', 'ReLU', 'Softmax', 'Softmax2:0']);
    const shares = await page.locator('#profile td:last-child').allTextContents();
    expect(shares.every((share) => /^[\d.]+%$/.test(share))).toBe(true);
    await page.getByRole('button', { name: 'Softmax2' }).click();
    expect(await page.locator('#graph .chosen .name').allTextContents()).toContain('Softmax2');
  });
});
