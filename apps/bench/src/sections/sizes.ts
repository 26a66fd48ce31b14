import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { load } from 'tensel';
import { ocrModels } from '../models.ts';
import { printTable, ratio } from '../table.ts';
import { median, timeOnce } from '../timing.ts';

const SIZES = 21;
const CASES: [name: string, path: string, sizeAt: (index: number) => number[]][] = [
  [
    'OCR detector, about 640x640',
    ocrModels.detector,
    (index) => [576 + 32 * (index % 5), 576 + 32 * Math.floor(index / 5)],
  ],
  ['OCR recogniser, about 48x320', ocrModels.recognizer, (index) => [48, 240 + 8 * index]],
  ['OCR classifier, about 48x192', ocrModels.classifier, (index) => [48, 152 + 4 * index]],
];

export async function benchSizes(): Promise<void> {
  const rows = [];
  for (const [name, path, sizeAt] of CASES) {
    for (const threads of [1, 2]) {
      const model = await load(path, { backend: 'cpu', threads });
      const [firsts, seconds]: number[][] = [[], []];
      for (let index = 0; index <= SIZES; index++) {
        const inputs = { x: seededTensor(seededRandom(index), [1, 3, ...sizeAt(index)]) };
        for (const times of [firsts, seconds]) times.push(await timeOnce(() => model.run(inputs)));
      }
      await model.dispose();
      const [first, again] = [firsts, seconds].map((times) => median(times.slice(1)));
      rows.push({
        Model: name,
        Threads: String(threads),
        'New size': first,
        'Known size': again,
        'Extra runs': ratio(first / again - 1),
      });
    }
  }
  printTable(`A new input size on a loaded model, median ms of ${SIZES} sizes.`, rows);
}
