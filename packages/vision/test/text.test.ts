import { readFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { createTextReader, decodePicture, type TextReader } from '@tensel/vision';
import sharp from 'sharp';
import { createGraph } from 'tensel';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { locateTextModel } from '../src/host/node.ts';
import { sampleLines, samplePath, sampleSize } from './sample.ts';

const PAPER = '#f7f3ea';
const sample = () => sharp(samplePath);
/** The sample's second line, alone. */
const oneLine = () => sample().extract({ left: 20, top: 95, width: 370, height: 30 });
const canvas = (width, height, background = PAPER) => sharp({ create: { width, height, channels: 3, background } });

let reader: TextReader;
beforeAll(async () => {
  reader = await createTextReader({ backend: 'cpu' });
});
afterAll(() => reader.dispose());

async function textOf(picture, options) {
  const { lines } = await reader.read(await picture.png().toBuffer(), options);
  return lines.map((line) => line.text);
}

describe('the text reader', () => {
  test('gives text, confidence and a box around each line, and reports progress', async () => {
    const shares = [];
    const { lines } = await reader.read(samplePath, { onProgress: (share) => shares.push(share) });
    expect(lines.map((line) => line.text)).toEqual(sampleLines);
    expect(lines.every((line) => line.confidence > 0.95 && line.confidence <= 1)).toBe(true);
    const ink = [
      [28, 102],
      [385, 102],
      [385, 120],
      [28, 120],
    ];
    const distances = lines[1].box.map(([x, y], corner) => Math.hypot(x - ink[corner][0], y - ink[corner][1]));
    expect(Math.max(...distances)).toBeLessThan(12);
    expect(shares).toEqual(shares.toSorted());
    expect(shares.at(-1)).toBe(1);
  });

  test.each([90, 180, 270, -35])('reads a page turned by %i degrees, with boxes that turn along', async (degrees) => {
    const { lines } = await reader.read(await sample().rotate(degrees, { background: PAPER }).toBuffer());
    expect(lines.map((line) => line.text)).toEqual(sampleLines);
    const [[x0, y0], [x1, y1]] = lines[1].box;
    expect(Math.cos(Math.atan2(y1 - y0, x1 - x0) - (degrees * Math.PI) / 180)).toBeGreaterThan(0.999);
  });

  test.each([
    ['black', 0],
    ['white', 255],
  ])('reads %s text that lies only in the alpha channel', async (_, level) => {
    const { data, info } = await oneLine().greyscale().raw().toBuffer({ resolveWithObject: true });
    const pixels = Uint8Array.from([...data].flatMap((grey) => [level, level, level, Math.max(0, 240 - grey)]));
    const { lines } = await reader.read({ data: pixels, width: info.width, height: info.height });
    expect(lines.map((line) => line.text)).toEqual([sampleLines[1]]);
  });

  test('reads a line that takes several windows and tiles, losing and repeating nothing', async () => {
    const input = await sample().extract({ left: 26, top: 95, width: 364, height: 30 }).toBuffer();
    const strip = canvas(7 * 364, 30).composite([{ input, tile: true, left: 0, top: 0 }]);
    expect((await textOf(strip)).join(' ')).toBe(Array(7).fill(sampleLines[1]).join(' '));
  });

  test('reads letters that are hundreds of pixels high', async () => {
    const word = sample().extract({ left: 92, top: 26, width: 98, height: 48 }).resize(1400);
    expect(await textOf(word)).toEqual(['Hello']);
  });

  test('reads one narrow letter as upright', async () => {
    const letter = await sample().extract({ left: 144, top: 30, width: 9, height: 40 }).toBuffer();
    const { lines } = await reader.read(
      await canvas(60, 60)
        .composite([{ input: letter }])
        .png()
        .toBuffer(),
      { minConfidence: 0 },
    );
    expect(lines).toHaveLength(1);
    expect(lines[0].box[0][1]).toBeCloseTo(lines[0].box[1][1], 0);
  });

  test('finds nothing in a single pixel', async () => {
    expect(await textOf(canvas(1, 1))).toEqual([]);
  });

  test('keeps to maxPixels and minConfidence', async () => {
    expect(await textOf(sample(), { maxPixels: 1024 })).not.toEqual(sampleLines);
    expect(await textOf(oneLine(), { minConfidence: 1 })).toEqual([]);
    await expect(textOf(oneLine(), { maxPixels: 0 })).rejects.toMatchObject({ code: 'invalid-input' });
    await expect(textOf(oneLine(), { minConfidence: 50 })).rejects.toMatchObject({ code: 'invalid-input' });
  });

  test('stops on abort, without harm to a read that overlaps', async () => {
    const controller = new AbortController();
    const reason = new Error('enough');
    const aborted = reader.read(samplePath, { signal: controller.signal, onProgress: () => controller.abort(reason) });
    const other = textOf(oneLine());
    await expect(aborted).rejects.toBe(reason);
    expect(await other).toEqual([sampleLines[1]]);
  });
});

describe('other models', () => {
  test('a dictionary may have a byte order mark and CRLF; dispose waits for the read', async () => {
    const signs = await readFile(await locateTextModel('ppocr_keys_v1.txt'), 'utf8');
    const dictionary = Buffer.from(`\ufeff${signs.trimEnd().replace(/^T$/m, 'Ŧ').replaceAll('\n', '\r\n')}\r\n`);
    const loaded = [];
    const custom = await createTextReader({
      backend: 'cpu',
      dictionary,
      onProgress: (each) => loaded.push(each.loaded),
    });
    expect(loaded.at(-1)).toBeGreaterThan(16e6);
    const reading = custom.read(await oneLine().toBuffer());
    await custom.dispose();
    expect((await reading).lines[0].text).toBe(sampleLines[1].replace('T', 'Ŧ'));
    await expect(custom.read(samplePath)).rejects.toMatchObject({ code: 'disposed' });
  });

  test('a failure names the model', async () => {
    await expect(createTextReader({ detector: samplePath })).rejects.toThrow(/^the detector: .*it is a picture/);
    const graph = createGraph();
    const recognizer = graph.build({ y: graph.input('x', 'float32', [1, 5]) });
    await expect(createTextReader({ recognizer })).rejects.toThrow(/^the recognizer: .*"x" \[1, 5\]/);
  });

  test('the detector and the recogniser get blue, green and red, each scaled in its own way', async () => {
    /** A model made from a map that is 1 where the input has the wanted values, and falls off steeply. */
    const seeking = (wanted, finish) => {
      const graph = createGraph();
      const colour = graph.constant({ dtype: 'float32', shape: [3, 1, 1], data: Float32Array.from(wanted) });
      const distances = graph.apply('abs', [graph.apply('sub', [graph.input('x', 'float32'), colour])]);
      const distance = graph.apply('reduce', [distances, [1]], { operation: 'max' });
      return graph.build({ y: finish(graph, graph.apply('sub', [1, graph.apply('mul', [distance, 100])])) });
    };
    const detector = seeking([-0.485 / 0.229, (0.4 - 0.456) / 0.224, (1 - 0.406) / 0.225], (_, map) => map);
    const recognizer = seeking([-1, -0.2, 1], (graph, map) => {
      const best = graph.apply('reduce', [map], { operation: 'max', keepAxes: true });
      return graph.apply('concat', [graph.apply('sub', [1, best]), best], { axis: 2 });
    });
    await using custom = await createTextReader({ backend: 'cpu', detector, recognizer, dictionary: ['orange'] });
    const linesOf = async (colour) => (await custom.read(await canvas(64, 32, colour).png().toBuffer())).lines;
    expect(await linesOf('#ff6600')).toMatchObject([{ text: 'orange' }]);
    expect(await linesOf('#0066ff')).toEqual([]);
  });
});

describe('decodePicture', () => {
  test('takes a path, a URL, bytes, a Blob and pixels alike', async () => {
    const bytes = await readFile(samplePath);
    const expected = await decodePicture(samplePath);
    expect(expected).toMatchObject(sampleSize);
    for (const source of [
      pathToFileURL(samplePath),
      bytes,
      new Uint8Array(bytes).buffer,
      new Blob([bytes]),
      expected,
    ]) {
      expect(Buffer.compare((await decodePicture(source)).data, expected.data)).toBe(0);
    }
  });

  test('keeps the alpha of a 16-bit grey picture', async () => {
    const file = sharp(Uint8Array.of(90, 90, 90, 51), { raw: { width: 1, height: 1, channels: 4 } });
    const { data } = await decodePicture(await file.toColourspace('grey16').png().toBuffer());
    expect([...data]).toEqual([90, 90, 90, 51]);
  });

  const hugeSvg = '<svg xmlns="http://www.w3.org/2000/svg" width="20000" height="20000"/>';
  test.each([
    ['a missing file', async () => 'no-such.png', 'io', /no-such\.png/],
    ['an empty file', async () => new Uint8Array(), 'invalid-input', /empty/],
    ['an unknown format', async () => Buffer.from('a,b'.padEnd(99)), 'invalid-input', /JPEG, PNG, WebP/],
    [
      'a truncated file',
      async () => (await sample().jpeg().toBuffer()).subarray(0, 4000),
      'invalid-input',
      /premature/,
    ],
    ['too many pixels', async () => Buffer.from(hugeSvg), 'limit', /megapixels/],
    ['short data', async () => ({ data: new Uint8Array(5), width: 2, height: 2 }), 'invalid-input', /5 bytes/],
    ['nothing', async () => undefined, 'invalid-input', /no picture/],
    ['some object', async () => ({}), 'invalid-input', /a path/],
  ])('refuses %s', async (_, make, code, message) => {
    await expect(decodePicture(await make())).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });
});
