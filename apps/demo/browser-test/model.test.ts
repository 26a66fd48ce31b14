// The page for the visitor's own model.
import { readFileSync } from 'node:fs';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { integerField, messageField, OnnxWriter, stringField, tensorHeader } from '@tensel/testing/onnx-writer';
import { TfliteWriter } from '@tensel/testing/tflite-writer';
import sharp from 'sharp';
import { load } from 'tensel';
import { expect, it } from 'vitest';
import { addTextClassifier } from '../../../packages/onnx/test/classical-models.ts';
import { readNpy } from '../../cli/src/npy.ts';
import {
  after,
  closeTo,
  drop,
  enter,
  fileOf,
  meansModel,
  outcome,
  outputValues,
  pick,
  plainPicture,
  save,
  turnTo,
  visit,
} from './visitor.ts';

function modelOf(write) {
  const writer = new OnnxWriter();
  write(writer);
  return fileOf('model.onnx', writer.bytes());
}

it('takes a mean, a scale, shapes and values as they are typed', async () => {
  const { page } = await visit();
  expect(await drop(page, meansModel(), await plainPicture('orange.png', '#ff6600'))).toMatch(/^Ran on “orange.png”/);
  const [mean, scale] = [page.getByLabel('Mean'), page.getByLabel('Scale', { exact: true })];
  await after(page, () => page.getByLabel('Levels').selectOption('imagenet'));
  expect([await mean.inputValue(), await scale.inputValue()]).toEqual([
    '123.675, 116.28, 103.53',
    '1/58.395, 1/57.12, 1/57.375',
  ]);
  await enter(mean, '[5, 2, −10]');
  await enter(scale, '1 / 10');
  expect(await outputValues(page)).toEqual(closeTo([25, 10, 1]));
  expect(await page.getByLabel('Levels').inputValue()).toBe('typed');
  expect(await enter(scale, '1/0')).toMatch(/^The scale takes numbers .* “1\/0” is none\.$/);
  expect(await enter(scale, '1, 2')).toMatch(/scale must be 3 finite numbers/);

  const speech = modelOf((writer) => {
    const rate = writer.node('Cast', [writer.input('sr', 'int64', [])], { to: 1 });
    writer.output(writer.node('Mul', [writer.input('sound', 'float32', ['samples']), rate]));
  });
  await drop(page, speech);
  const field = (name, label) => page.getByRole('group', { name }).getByRole('textbox', { name: label });
  expect(await field('sr', 'Shape').count()).toBe(0);
  await enter(field('sr', 'Value'), '16000');
  await enter(field('sound', 'Shape'), '2');
  expect(await enter(field('sound', 'Values'), '0.5, -1')).toMatch(/^Ran on your values in/);
  expect(await outputValues(page)).toEqual([8000, -16000]);
  expect(await enter(field('sound', 'Values'), '1 2 3')).toMatch(/^“sound” holds 2 values: .* not 3\.$/);
  await enter(field('sound', 'Values'), '2');
  expect(await outputValues(page)).toEqual([32000, 32000]);
  expect(await enter(field('sr', 'Value'), '0.5')).toMatch(/^“sr” takes whole numbers .* “0.5” is none\.$/);
});

it('shows and saves every value of an output, and its pictures', async () => {
  const { page } = await visit();
  const counts = Array.from({ length: 512 }, (_, index) => index);
  const model = modelOf((writer) => {
    writer.output(writer.node('Identity', [writer.input('image', 'float32', [1, 3, 16, 16])], {}, 'same'));
    writer.output(writer.node('Identity', [writer.floats(Array(256).fill(1), [1, 16, 16])], {}, 'ones'));
    writer.output(writer.node('Identity', [writer.floats(counts, [1, 2, 16, 16])], {}, 'pair'));
  });
  await pick(page, 'Choose a model', await plainPicture('orange.png', '#ff6600'), model);
  await after(page, () => page.getByLabel('Channels').selectOption('BGR'));
  expect(await page.locator('figcaption .hint').allTextContents()).toEqual([
    expect.stringMatching(/^Black is -1, and white is 1\. .*BGR/),
    'Black is 0, and white is 1.',
    'Channel 0. Black is 0, and white is 511.',
    'Channel 1. Black is 0, and white is 511.',
  ]);
  const firstPixels = [];
  for (const index of [0, 1, 2, 3]) {
    const { name, bytes } = await save(page, 'Save PNG', index);
    firstPixels.push([name, ...(await sharp(bytes).raw().toBuffer()).subarray(0, 3)]);
  }
  expect(firstPixels).toEqual([
    ['same.png', 255, 102, 0],
    ['ones.png', 255, 255, 255],
    ['pair-0.png', 0, 0, 0],
    ['pair-1.png', 128, 128, 128],
  ]);
  expect((await page.locator('#outputs img').first().boundingBox()).height).toBeGreaterThan(300);

  const { bytes } = await save(page, 'Save .npy', 2);
  expect(readNpy(bytes)).toEqual({ dtype: 'float32', shape: [1, 2, 16, 16], data: Float32Array.from(counts) });
  const pair = page.locator('#outputs > li').last();
  await pair.getByText('All 512 values').click();
  await pair.getByRole('button', { name: 'Next' }).click();
  expect(await pair.locator('.values li').allTextContents()).toEqual(counts.slice(60, 120).map(String));
  await pair.getByLabel('From index').fill('510');
  await page.keyboard.press('Enter');
  expect(await pair.locator('.values li').allTextContents()).toEqual(['510', '511']);
});

it('takes the weights that a model keeps in another file, with it or afterwards', async () => {
  const model = modelOf((writer) => {
    const location = messageField(13, stringField(1, 'location'), stringField(2, 'weights.data'));
    writer.add(messageField(5, tensorHeader('weights', 1, [2]), location, integerField(14, 1)));
    writer.output(writer.node('Max', [writer.input('x', 'float32', [2]), 'weights']));
  });
  const weights = (...values) => fileOf('weights.data', Float32Array.of(...values).buffer);

  const { page } = await visit();
  expect(await drop(page, model)).toBe('The model keeps its weights in "weights.data": choose or drop that file too.');
  expect(await drop(page, weights(3, 5))).toMatch(/^Ran on noise/);
  expect(await outputValues(page)).toEqual([3, 5]);
  await pick(page, 'Choose a model', weights(4, 6));
  expect(await outputValues(page)).toEqual([4, 6]);
  await drop(page, weights(7, 8), model);
  expect(await outputValues(page)).toEqual([7, 8]);

  expect(await drop(page, fileOf('notes.txt', 'no model'))).toMatch(/^“notes.txt” cannot be opened/);
  expect(await page.textContent('#model-name')).toBe('model.onnx');
});

it('zooms and fits the graph, and traces a node inside a branch by its whole name', async () => {
  const inner = 'model/decoder/layers.0/self_attention/then_branch/query_projection/Sigmoid_output_7';
  const model = modelOf((writer) => {
    const x = writer.input('x', 'float32', [4096]);
    const [then_branch, else_branch] = [new OnnxWriter(), new OnnxWriter()];
    then_branch.output(then_branch.node('Sigmoid', [x], {}, inner));
    else_branch.output(else_branch.node('Neg', [x]));
    const chosen = writer.node('If', [writer.input('flag', 'bool', [])], { then_branch, else_branch });
    const wide = Array.from({ length: 30 }, (_, index) => writer.node('Add', [chosen, writer.floats([index])]));
    writer.output(writer.node('Sum', wide));
  });
  const { page } = await visit({ viewport: { width: 400, height: 700 } });
  const cardsInView = (selector = '[data-name]') =>
    page.locator('#graph').evaluate((graph, selector) => {
      const view = graph.getBoundingClientRect();
      const boxes = [...graph.querySelectorAll(selector)].map((card) => card.getBoundingClientRect());
      const isInside = ({ left, right, top, bottom }) =>
        left >= view.left && right <= view.right && top >= view.top && bottom <= view.bottom;
      return boxes.filter(isInside).length;
    }, selector);

  // The drawing comes while its page is hidden.
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  await page.context().route('**/drawing-*.js', (route) => held.then(() => route.continue()));
  await drop(page, model);
  await turnTo(page, 'Sampler');
  release();
  await page.locator('#graph svg').waitFor({ state: 'attached' });
  await turnTo(page, 'Your model');
  expect(await cardsInView()).toBeGreaterThan(0);

  const all = await page.locator('#graph [data-name]').count();
  await page.getByRole('button', { name: 'Fit' }).click();
  expect(await cardsInView()).toBe(all);
  await page.getByRole('button', { name: 'Zoom in' }).click();
  expect(await cardsInView()).toBeLessThan(all);

  const row = page.getByRole('button', { name: inner });
  expect(await row.evaluate((button) => button.scrollWidth <= button.clientWidth)).toBe(true);
  await row.click();
  expect(await page.textContent('#graph .chosen .name')).toBe(`/${inner}`);
  expect(await cardsInView('.chosen')).toBe(1);
  const { x, y, height } = await page.locator('#graph .chosen').boundingBox();
  expect(height).toBeGreaterThan(40);
  await page.mouse.move(x + 20, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 50, y + 10);
  await page.mouse.up();
  expect((await page.locator('#graph .chosen').boundingBox()).x).toBeCloseTo(x + 30, 0);
});

it.skipIf(!hasTestData)('runs a quantised TFLite model on the picture, with its channels last', async () => {
  const bytes = readFileSync(testDataPath('tflite', 'mobilenet-v2-int8', 'model.tflite'));
  const { page } = await visit();
  await page.locator('#model-file').setInputFiles(fileOf('mobilenet.tflite', bytes));
  await page.getByText(/^TFLite ·/).waitFor();
  await outcome(page);
  const png = await sharp(testDataPath('zoo', 'images', 'astronaut.jpg'))
    .resize(224, 224)
    .png()
    .toBuffer();
  expect(await drop(page, fileOf('astronaut.png', png, 'image/png'))).toMatch(/^Ran on “astronaut.png”/);
  expect(await page.textContent('#ports legend')).toMatch(/uint8 \[1, 224, 224, 3\]Scale 0.0078\d+, zero point 12\d$/);

  const model = await load(bytes, { target: 'wasm' });
  const levels = { data: await sharp(png).raw().toBuffer(), shape: [1, 224, 224, 3] };
  const [expected] = Object.values(await model.run({ [model.inputs[0].name]: levels }));
  await model.dispose();
  expect(readNpy((await save(page, 'Save .npy')).bytes).data).toEqual(expected.data);
});

it('quantises the picture by the scale and zero point of an input', async () => {
  const writer = new TfliteWriter();
  const image = writer.input({ type: 'int8', shape: [1, 16, 16, 3], scale: 0.005, zeroPoint: -100 });
  writer.op('DEQUANTIZE', [image], {}, { type: 'float32' });
  const { page } = await visit();
  await drop(page, fileOf('model.tflite', writer.bytes()), await plainPicture('orange.png', '#ff6600'));
  expect(await page.textContent('#ports legend')).toMatch(/Scale 0.005, zero point -100$/);
  const firstPixel = async () => (await outputValues(page)).slice(0, 3);
  expect(await firstPixel()).toEqual([1.135, 0.37, -0.14]);
  // Green and blue lie below what the input can hold.
  await after(page, () => page.getByLabel('Levels').selectOption('signed'));
  expect(await firstPixel()).toEqual([1, -0.14, -0.14]);
  await after(page, () => page.getByLabel('Levels').selectOption('unit'));
  expect(await firstPixel()).toEqual([1, 0.4, 0]);
});

it('shows a classifier’s labels as text', async () => {
  const { page } = await visit();
  await drop(page, modelOf(addTextClassifier));
  await enter(page.getByLabel('Shape'), '2, 1');
  await enter(page.getByLabel('Values'), '1, -1');
  expect(await page.locator('#outputs code').allTextContents()).toEqual([
    '“ja ✓”, “no”',
    'no: 0, ja ✓: 1, no: 0.75, ja ✓: 0.25',
  ]);
});
