import { bmpFile, pdfFile, pngWithProfile } from '@tensel/testing/documents';
import { createUpscaler, decodePicture, openDocument } from '@tensel/vision';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { openTiff } from '../src/decoders/tiff.ts';

function pixelAt({ data, width, height }, x, y) {
  const channels = data.length / (width * height);
  return [...data.subarray(channels * (y * width + x), channels * (y * width + x) + 3)];
}

const refusal = (message, code = 'invalid-input') => ({ code, message: expect.stringMatching(message) });

describe('a TIFF', async () => {
  const tiff = await sharp(Uint8Array.of(255, 0, 0, 0, 255, 0, 0, 0, 255), {
    raw: { width: 1, height: 3, channels: 3, pageHeight: 1 },
  })
    .tiff({ compression: 'lzw' })
    .toBuffer();

  test('gives its pages in any order, and no others', async () => {
    const document = await openDocument(tiff);
    expect(document.pageCount).toBe(3);
    expect(pixelAt(await document.decodePage(3), 0, 0)).toEqual([0, 0, 255]);
    expect(pixelAt(await document.decodePage(1), 0, 0)).toEqual([255, 0, 0]);
    for (const page of [0, 4, 1.5, '2']) {
      await expect(document.decodePage(page)).rejects.toMatchObject(refusal(`no page ${page}: the file has 3`));
    }
  });

  test('stops on abort', async () => {
    const controller = new AbortController();
    const document = await openDocument(tiff, { signal: controller.signal });
    controller.abort('enough');
    await expect(document.decodePage(1)).rejects.toBe('enough');
  });

  test('gets a note from a job, which takes its first page; an animation does not', async () => {
    await using job = await createUpscaler({ backend: 'cpu' });
    await job.upscale(await sharp(tiff, { pages: -1 }).gif().toBuffer());
    expect(job.notes).toEqual([]);
    expect(pixelAt(await job.upscale(tiff), 0, 0)).toEqual([255, 0, 0]);
    expect(job.notes).toEqual([{ code: 'more-pages', message: expect.stringMatching(/first of a file's 3 pages/) }]);
  });
});

describe("the browsers' TIFF decoder", () => {
  const picture = () =>
    sharp(
      Uint8Array.from({ length: 18 }, (_, at) => 14 * at),
      { raw: { width: 3, height: 2, channels: 3 } },
    );

  test.each([1, 2, 3, 4, 5, 6, 7, 8])("gives sharp's pixels for orientation %i", async (orientation) => {
    const file = await picture().ensureAlpha().withMetadata({ orientation }).tiff({ compression: 'lzw' }).toBuffer();
    const [found, { data, width, height }] = [await (await openTiff(file)).decode(0), await decodePicture(file)];
    expect({ ...found, data: [...found.data] }).toEqual({ data: [...data], width, height });
  });

  test('refuses a cut file, and a compression that it would leave blank', async () => {
    const file = await picture().tiff({ compression: 'none' }).toBuffer();
    await expect(openTiff(file.subarray(0, 12)).then(({ decode }) => decode(0))).rejects.toMatchObject(
      refusal(/cut short/),
    );
    file.writeUInt16LE(50000, file.indexOf(Buffer.of(3, 1, 3, 0)) + 8);
    await expect((await openTiff(file)).decode(0)).rejects.toMatchObject(refusal(/compression, 50000/));
  });
});

describe('a PDF', () => {
  test('is drawn at 200 pixels an inch, on white, in its own turn, and with 16 megapixels at most', async () => {
    const square = '1 0 0 rg 0 0 18 18 re f';
    const pdf = pdfFile([
      { size: [72, 36], content: square },
      { size: [72, 36], content: square, turn: 90 },
      { size: [14400, 3600], content: '' },
    ]);
    const document = await openDocument(Buffer.concat([Buffer.from('Content-Type: application/pdf\r\n\r\n'), pdf]));
    expect(document.pageCount).toBe(3);
    const [first, turned] = [await document.decodePage(1), await document.decodePage(2)];
    expect([first.width, first.height, ...pixelAt(first, 0, 99), ...pixelAt(first, 0, 0)]).toEqual([
      200, 100, 255, 0, 0, 255, 255, 255,
    ]);
    expect([turned.width, turned.height, ...pixelAt(turned, 0, 0)]).toEqual([100, 200, 255, 0, 0]);
    const { width, height } = await document.decodePage(3);
    expect([width, height]).toEqual([8000, 2000]);
  });

  test.each([
    ['is cut', pdfFile([{ size: [9, 9], content: '' }]).subarray(0, 60), /cannot read the PDF: .*corrupted/],
    ['has a password', pdfFile([{ size: [9, 9], content: '' }], { isLocked: true }), /needs a password/],
  ])('that %s is refused', async (_, file, message) => {
    await expect(openDocument(file)).rejects.toMatchObject(refusal(message));
  });
});

describe('a BMP', () => {
  test.each([
    ['24 bits, from the bottom up', { bits: 24, height: 2, rows: [6, 5, 4, 0, 3, 2, 1, 0] }],
    ['24 bits, from the top down', { bits: 24, height: -2, rows: [3, 2, 1, 0, 6, 5, 4, 0] }],
    ['32 bits, the last eight unused', { bits: 32, height: 2, rows: [6, 5, 4, 0, 3, 2, 1, 0] }],
    ['a palette', { bits: 1, height: 2, palette: [3, 2, 1, 0, 6, 5, 4, 0], rows: [128, 0, 0, 0, 0, 0, 0, 0] }],
  ])('of %s is opaque', async (_, layout) => {
    const { data } = await decodePicture(bmpFile({ width: 1, ...layout }));
    expect([...data]).toEqual(data.length === 6 ? [1, 2, 3, 4, 5, 6] : [1, 2, 3, 255, 4, 5, 6, 255]);
  });

  test('is refused when cut, or too large', async () => {
    const file = (side) => bmpFile({ width: side, height: side, bits: 24, rows: [0, 0, 0, 0] });
    await expect(decodePicture(file(9))).rejects.toMatchObject(refusal(/too short/));
    await expect(decodePicture(file(20000))).rejects.toMatchObject(refusal(/268 megapixels/, 'limit'));
  });
});

describe('16 bits with a colour profile give what 8 bits give', () => {
  test('for linear grey', async () => {
    for (const bits of [8, 16]) {
      expect(pixelAt(await decodePicture(pngWithProfile([100], bits)), 0, 0)).toEqual([168, 168, 168]);
    }
  });

  test('for Display P3', async () => {
    const tagged = sharp({ create: { width: 1, height: 1, channels: 3, background: 'red' } }).withIccProfile('p3');
    const { icc } = await sharp(await tagged.png().toBuffer()).metadata();
    for (const bits of [8, 16]) {
      expect(pixelAt(await decodePicture(pngWithProfile([180, 60, 40], bits, icc)), 0, 0)).toEqual([195, 47, 28]);
    }
  });
});
