// What a visitor does with the built demo.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ISOLATION } from '@tensel/testing/isolation';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import type { Locator, Page } from 'playwright-core';
import sharp from 'sharp';
import { expect } from 'vitest';
import { newPage, serve } from './browser.ts';

export const SITE = fileURLToPath(new URL('../dist', import.meta.url));

export const closeTo = (values) => values.map((value) => expect.closeTo(value, 2));

export const fileOf = (name, bytes, mimeType = '') => ({ name, mimeType, buffer: Buffer.from(bytes) });

export const pictureFile = (name) =>
  fileOf(name, readFileSync(new URL(`pictures/${name}`, import.meta.url)), 'image/png');

export const svgOf = (attributes, content) =>
  fileOf('drawing.svg', `<svg xmlns="http://www.w3.org/2000/svg" ${attributes}>${content}</svg>`, 'image/svg+xml');

export async function plainPicture(name, background) {
  const png = await sharp({ create: { width: 24, height: 16, channels: 3, background } })
    .png()
    .toBuffer();
  return fileOf(name, png, 'image/png');
}

/** Gives the mean of each channel of a picture. */
export function meansModel({ input = 'image', output = 'means' } = {}) {
  const writer = new OnnxWriter();
  const image = writer.input(input, 'float32', [1, 3, 16, 16]);
  writer.output(writer.node('GlobalAveragePool', [image], {}, output));
  return fileOf('means.onnx', writer.bytes());
}

/** Opens the page for models, which is the one that starts no work unasked. */
export async function visit({ isolated = true, backend = 'cpu', middleware = undefined, ...options } = {}) {
  const url = await serve(SITE, isolated ? ISOLATION : {}, middleware);
  const { page, requested } = await newPage(url, options);
  // The page never freezes because it never computes. Its workers keep both of these.
  await page.addInitScript(() => {
    Reflect.deleteProperty(globalThis, 'WebAssembly');
    Reflect.deleteProperty(Navigator.prototype, 'gpu');
  });
  await page.goto(`${url}#model`);
  await page.getByText('No model is open yet.').waitFor();
  await page.locator(`[name=backend][value=${backend}]`).check();
  await outcome(page);
  return { page, requested };
}

/** Waits until no work is under way, and gives the sentence that is left: the error, or else the status. */
export async function outcome(page: Page) {
  await page.locator('main:not([data-busy])').waitFor({ timeout: 280_000 });
  const sentence = (await page.textContent('#error')) || (await page.textContent('#status'));
  return sentence.replaceAll('\u00a0', ' ');
}

/** Does something that starts work a moment later, and gives the outcome of that work. */
export async function after(page: Page, action: () => Promise<unknown>) {
  const clear = () => document.querySelectorAll('#status, #error').forEach((line) => void line.replaceChildren());
  await page.evaluate(clear);
  await action();
  await page.locator('#status:not(:empty), #error:not(:empty)').first().waitFor();
  return outcome(page);
}

export const turnTo = (page: Page, name) => after(page, () => page.getByRole('link', { name }).click());

export function pick(page: Page, button, ...files) {
  return after(page, async () => {
    const [chooser] = await Promise.all([
      page.waitForEvent('filechooser'),
      page.getByRole('button', { name: button }).click(),
    ]);
    await chooser.setFiles(files);
  });
}

/** Drops files, and waits for nothing. */
export async function letGo(page: Page, ...files) {
  const dataTransfer = await page.evaluateHandle(
    (files) => {
      const transfer = new DataTransfer();
      for (const { name, type, bytes } of files) transfer.items.add(new File([bytes], name, { type }));
      return transfer;
    },
    files.map(({ name, mimeType, buffer }) => ({ name, type: mimeType, bytes: new Uint8Array(buffer) })),
  );
  await page.dispatchEvent('main', 'drop', { dataTransfer });
}

export const drop = (page: Page, ...files) => after(page, () => letGo(page, ...files));

export const press = (page: Page, name) => after(page, () => page.getByRole('button', { name, exact: true }).click());

/** Types into a field, and presses Enter. */
export async function enter(field: Locator, text) {
  await field.fill(text);
  return after(field.page(), () => field.press('Enter'));
}

export async function save(page: Page, link, index = 0) {
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: link }).nth(index).click(),
  ]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

/** The first values of the first output of the visitor's model. */
export async function outputValues(page: Page) {
  const text = await page.locator('#outputs code').first().textContent();
  return text.replace(', …', '').split(', ').map(Number);
}
