import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { writeLatinModels } from '@tensel/testing/latin-models';
import { createTextReader, decodePicture, openDocument, type TextReader } from '@tensel/vision';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

const readJson = (...path) => JSON.parse(readFileSync(testDataPath(...path), 'utf8'));

function editDistance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const next = [i];
    for (let j = 1; j <= b.length; j++) {
      next[j] = Math.min(row[j] + 1, next[j - 1] + 1, row[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
    }
    row = next;
  }
  return row[b.length];
}

/** A page has many boxes and points, so most points are ruled out by their height alone. */
function pointsInside(box, points) {
  const heights = box.map(([, y]) => y);
  const [top, bottom] = [Math.min(...heights), Math.max(...heights)];
  const isInside = ([x, y]) =>
    box.every(([x0, y0], corner) => {
      const [x1, y1] = box[(corner + 1) % 4];
      return (x1 - x0) * (y - y0) >= (y1 - y0) * (x - x0);
    });
  return points.filter((point) => point[1] >= top && point[1] <= bottom && isInside(point));
}

/** The places at which a channel changes sharply from one pixel to the next. */
function edgesOf({ data, width, height }) {
  const channels = data.length / (width * height);
  const edges = [];
  for (let y = 0; y < height; y += 2) {
    for (let at = (y * width + 1) * channels; at < (y + 1) * width * channels; at++) {
      if (Math.abs(data[at] - data[at - channels]) > 60) edges.push([Math.floor(at / channels) % width, y + 0.5]);
    }
  }
  return edges;
}

const documents = hasTestData ? readJson('documents', 'expected.json') : [];

async function expectPages(reader, { file, pages, maxErrorRate }) {
  const document = await openDocument(testDataPath('documents', file));
  expect(document.pageCount).toBe(pages.length);
  for (const [index, expected] of pages.entries()) {
    const { lines } = await reader.read(await document.decodePage(index + 1));
    const [found, wanted] = [lines.map(({ text }) => text), expected].map((texts) => texts.join('\n'));
    expect(editDistance(found, wanted), found).toBeLessThanOrEqual(maxErrorRate * wanted.length);
  }
}

describe.runIf(hasTestData)('invoices in Latin scripts', () => {
  let reader: TextReader;
  beforeAll(async () => {
    const languageModels = mkdtempSync(join(tmpdir(), 'tensel-latin-'));
    await writeLatinModels(languageModels);
    reader = await createTextReader({ backend: 'cpu', language: 'latin', languageModels });
    rmSync(languageModels, { recursive: true });
  });
  afterAll(() => reader.dispose());

  test.each(documents.filter(({ latin }) => latin))('$file', (document) => expectPages(reader, document));

  test('`rows` keeps an item and its price on one line, in a box around both', async () => {
    const { lines } = await reader.read(testDataPath('documents', 'de-scan.jpg'), { rows: true });
    expect(lines.map(({ text }) => text.split('\t').length)).toEqual([1, 1, 2, 2, 2, 1]);
    expect(lines[2]).toMatchObject({ text: 'Bürostühle, Größe L\t1.196,00 €', confidence: expect.closeTo(1, 1) });
    const widthOf = ({ box }) => box[1][0] - box[0][0];
    expect(widthOf(lines[2])).toBeGreaterThan(widthOf(lines[0]));
  });
});

describe.runIf(hasTestData)('pictures as people save them', () => {
  const cases = hasTestData ? readJson('pictures', 'expected.json') : [];
  let reader: TextReader;
  beforeAll(async () => {
    reader = await createTextReader({ backend: 'cpu' });
  });
  afterAll(() => reader.dispose());

  test.each(cases)('$file', async ({ file, lines: expected, maxErrorRate }) => {
    const path = testDataPath('pictures', file);
    const { lines } = await reader.read(path);
    const [found, wanted] = [lines.map((line) => line.text), expected].map((texts) => texts.join(' ').split(/\s+/));
    expect(editDistance(found.join(''), wanted.join(''))).toBeLessThanOrEqual(maxErrorRate * wanted.join('').length);
    expect(found.length / wanted.length).toBeGreaterThan(wanted.length >= 80 ? 0.98 : 0.75);

    const edges = edgesOf(await decodePicture(path));
    const edgesByLine = lines.map(({ box }) => pointsInside(box, edges));
    expect(new Set(edgesByLine.flat()).size).toBeGreaterThanOrEqual(0.95 * edges.length);
    for (const [index, { text, box }] of lines.entries()) {
      expect(edgesByLine[index].length, text).toBeGreaterThan(text.length);
      const [length, height] = [box[1], box[3]].map(([x, y]) => Math.hypot(x - box[0][0], y - box[0][1]));
      expect(length / height / text.length, text).toBeGreaterThan(0.25);
    }
  });

  test.each(documents.filter(({ latin }) => !latin))('$file', (document) => expectPages(reader, document));

  test('another recogniser, as MNN, reads a scan with its own dictionary', async () => {
    const [recognizer, dictionary] = ['model.mnn', 'characters.txt'].map((file) =>
      testDataPath('zoo', 'ppocrv5-en-rec', file),
    );
    const detector = testDataPath('zoo', 'ppocrv6-tiny-det', 'model.mnn');
    await using english = await createTextReader({ backend: 'cpu', detector, recognizer, dictionary });
    const { lines } = await english.read(testDataPath('zoo', 'images', 'page.png'));
    expect(lines.slice(0, 2).map((line) => line.text)).toEqual([
      'Region-based segmentation',
      'Let us first determine markers of the coins and the',
    ]);
  });
});
