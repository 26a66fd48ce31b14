import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { joinPieces } from '../src/text/join.ts';
import { inReadingOrder } from '../src/text/order.ts';
import { findRegions } from '../src/text/regions.ts';
import { inFrame, tightestStrip } from '../src/text/strip.ts';
import { spansOf } from '../src/tiles.ts';

const SIGN = 10;
const PITCH = 26;

/** A line at a column and a row of a typewriter's grid. */
function at(column, row, text) {
  const length = SIGN * text.length;
  return { text, strip: { centre: [SIGN * column + length / 2, PITCH * row], angle: 0, length, thickness: 22 } };
}

const prose = (column, row, count, width) =>
  Array.from({ length: count }, (_, index) =>
    at(column, row + index, 'words '.repeat(20).slice(0, width - (index % 3))),
  );
const table = (row, columns, rows) =>
  rows.flatMap((cells, index) => cells.map((cell, place) => at(columns[place], row + index, cell)));

const ITEMS = [
  'Walnut shelf with brackets',
  'Linseed oil for the garden',
  'Sandpaper of a fine grain',
  'Brass hinges and screws',
];

const PAGES = {
  'three columns between a heading and a footer': [
    at(20, 0, 'A heading that runs across all three of the columns'),
    ...prose(0, 2, 6, 30),
    ...prose(32, 2, 6, 30),
    ...prose(64, 2, 3, 30),
    ...prose(0, 9, 1, 90),
  ],
  'two articles of two columns': [
    ...prose(0, 0, 4, 30),
    ...prose(33, 0, 4, 30),
    ...prose(10, 5, 1, 40),
    ...prose(0, 7, 5, 30),
    ...prose(33, 7.5, 4, 30),
  ],
  'columns whose paragraphs end at one height': [
    ...prose(0, 0, 3, 30),
    ...prose(0, 4, 3, 30),
    ...prose(33, 0, 3, 30),
    ...prose(33, 4, 3, 30),
  ],
  'a receipt': table(
    0,
    [0, 40],
    ITEMS.map((item) => [item, '12.50']),
  ),
  'a form': table(
    0,
    [0, 15],
    ITEMS.map((item) => ['Label:', item]),
  ),
  'a table with words on both sides of its figures': table(
    0,
    [0, 30, 36],
    ITEMS.map((item) => [item, '12', item]),
  ),
};

describe('reading order', () => {
  test.each(Object.entries(PAGES))('%s, at any angle', (_, page) => {
    const shuffled = fc.shuffledSubarray([...page.keys()], { minLength: page.length });
    fc.assert(
      fc.property(shuffled, fc.double({ min: -4, max: 4, noNaN: true }), (indices, angle) => {
        const lines = indices.map((index) => {
          const { text, strip } = page[index];
          return { index, text, strip: { ...strip, angle, centre: inFrame(strip.centre, -angle) } };
        });
        expect(
          inReadingOrder(lines)
            .flat()
            .map((line) => line.index),
        ).toEqual([...page.keys()]);
      }),
      { seed: 1, numRuns: 20 },
    );
  });
});

test('regions join across corners and around bends', async () => {
  const rows = ['#.#....##', '#.#....##', '###......', '...#.....'];
  const map = Float32Array.from(rows.join(''), (sign) => (sign === '#' ? 0.75 : 0.25));
  const regions = await findRegions(map, [9, 4]);
  expect(regions.map(({ score }) => score)).toEqual([0.75, 0.75]);
  expect(regions[0].hull).toEqual([
    [0, 0],
    [3, 0],
    [4, 3],
    [4, 4],
    [3, 4],
    [0, 3],
  ]);
  expect(tightestStrip(regions[1].hull)).toMatchObject({ centre: [8, 1], length: 2, thickness: 2 });
});

test('pieces of a line join only where they overlap', async () => {
  const pieces = [
    at(0, 0, 'first piece'),
    at(10, 0, 'second'),
    at(15, 0, 'third'),
    at(21, 0, 'apart'),
    at(0, 1, 'below'),
  ];
  const strips = await joinPieces(pieces.map(({ strip }) => strip));
  expect(strips.map(({ length }) => length)).toEqual([200, 50, 50]);
});

test('tiles cover an axis once, stay inside it and keep their margin', () => {
  const tiling = { side: 256, margin: 32, multiple: 16 };
  for (let size = 16; size < 5000; size += 16) {
    let covered = 0;
    for (const { start, length, from, to } of spansOf(size, tiling)) {
      const hasMargins = (start === 0 || from - start >= 32) && (start + length === size || start + length - to >= 32);
      const fits = start >= 0 && start + length <= size && length <= 256 && start % 16 === 0 && length % 16 === 0;
      expect(from === covered && to > from && hasMargins && fits, `size ${size}`).toBe(true);
      covered = to;
    }
    expect(covered).toBe(size);
  }
});
