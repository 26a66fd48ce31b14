import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { createGraph, type Graph, load, type ModelSource } from 'tensel';
import { ocrModels } from '../models.ts';
import { printTable, ratio } from '../table.ts';
import { median, timeOnce } from '../timing.ts';

const SIZES = 21;

/** The end of a recurrent text recogniser, without the convolutions that would hide the cost of planning it. */
function recurrentLayers(hidden = 256): Graph {
  const random = seededRandom(1);
  const graph = createGraph();
  let x = graph.input('x', 'float32');
  for (let layer = 0; layer < 2; layer++) {
    const weights = [[4 * hidden, 2 * hidden], [4 * hidden, hidden], [8 * hidden]].map((shape) =>
      graph.constant(seededTensor(random, [2, ...shape], 0.05)),
    );
    x = graph.apply('reshape', [
      graph.apply('lstm', [x, ...weights], { direction: 'bidirectional' }),
      [-1, 1, 2 * hidden],
    ]);
  }
  return graph.build({ y: x });
}

const CASES: [name: string, source: () => ModelSource, shapeAt: (index: number) => number[]][] = [
  [
    'OCR detector, about 640x640',
    () => ocrModels.detector,
    (index) => [1, 3, 576 + 32 * (index % 5), 576 + 32 * Math.floor(index / 5)],
  ],
  ['OCR recogniser, about 48x320', () => ocrModels.recognizer, (index) => [1, 3, 48, 240 + 8 * index]],
  ['OCR classifier, about 48x192', () => ocrModels.classifier, (index) => [1, 3, 48, 152 + 4 * index]],
  ['Two two-way LSTMs of 256, about 80 steps', recurrentLayers, (index) => [70 + index, 1, 512]],
];

export async function benchSizes(): Promise<void> {
  const rows = [];
  for (const [name, source, shapeAt] of CASES) {
    for (const threads of [1, 2]) {
      const model = await load(source(), { backend: 'cpu', threads });
      const [firsts, seconds]: number[][] = [[], []];
      for (let index = 0; index <= SIZES; index++) {
        const inputs = { x: seededTensor(seededRandom(index), shapeAt(index)) };
        for (const times of [firsts, seconds]) times.push(await timeOnce(() => model.run(inputs)));
      }
      await model.dispose();
      const [first, again] = [firsts, seconds].map((times) => median(times.slice(1)));
      rows.push({
        Model: name,
        Threads: String(threads),
        'New size': first,
        'Known size': again,
        'New over known': ratio(first / again),
      });
    }
  }
  printTable(`A new input size on a loaded model, median ms of ${SIZES} sizes.`, rows);
}
