import { type OnnxCase, oneNode } from '@tensel/testing/onnx-cases';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import * as web from 'onnxruntime-web';
import type { Tensor } from 'tensel';
import { race } from '../race.ts';
import { WEB_PEER } from '../report.ts';
import { printTable, ratio } from '../table.ts';

const random = seededRandom(1);
const planes = (channels: number, side: number, mean = 0): Tensor =>
  seededTensor(random, [1, channels, side, side], 1, mean);
const padsFor = (size: number): number[] => new Array(4).fill(size >> 1);

function conv(channels: number, side: number, outputs: number, size: number, group = 1): OnnxCase {
  const weight = seededTensor(random, [outputs, channels / group, size, size], 0.1);
  return oneNode('Conv', [planes(channels, side), { weight }], { group, pads: padsFor(size) });
}

const maxPool = (x: Tensor, size: number): OnnxCase =>
  oneNode('MaxPool', [x], { kernel_shape: [size, size], pads: padsFor(size) });

function integerProduct(rows: number, depth: number, columns: number): OnnxCase {
  const bytes = (length: number): Int8Array => new Int8Array(length).map(() => 256 * random());
  return oneNode(
    'MatMulInteger',
    [
      { dtype: 'uint8', shape: [rows, depth], data: new Uint8Array(bytes(rows * depth)) },
      { weight: { dtype: 'int8', shape: [depth, columns], data: bytes(depth * columns) } },
    ],
    {},
    { outputs: ['int32'] },
  );
}

const LAYERS: Record<string, () => OnnxCase> = {
  'Depthwise 7x7, 96 channels': () => conv(96, 56, 96, 7, 96),
  'Depthwise 3x3, 32 to 64 channels': () => conv(32, 112, 64, 3, 32),
  'Conv 3x3, 64 to 3 channels': () => conv(64, 128, 3, 3),
  'Conv 3x3 in groups of 4 channels': () => conv(128, 56, 128, 3, 32),
  'Conv 3x3 of one channel': () => conv(1, 512, 1, 3),
  'MaxPool 13x13, 256 channels': () => maxPool(planes(256, 20), 13),
  'MaxPool 9x9 of one channel': () => maxPool(planes(1, 480), 9),
  LRN: () => oneNode('LRN', [planes(96, 55)], { size: 5 }),
  'Transpose, 1024x1024': () => oneNode('Transpose', [planes(1, 1024)], { perm: [0, 1, 3, 2] }),
  MatMulInteger: () => integerProduct(128, 384, 1536),
  Sin: () => oneNode('Sin', [planes(64, 80)]),
  'Pow by 2.2': () => oneNode('Pow', [planes(64, 80, 2), { weight: seededTensor(random, [], 0, 2.2) }]),
  'TopK, 300 of 168,000': () =>
    oneNode(
      'TopK',
      [seededTensor(random, [168_000]), { weight: { dtype: 'int64', shape: [1], data: BigInt64Array.of(300n) } }],
      {},
      { outputs: ['float32', 'int64'] },
    ),
};

/** Layers that the benchmark's models lack. */
export async function benchLayers(): Promise<void> {
  web.env.wasm.numThreads = 1;
  const rows = [];
  for (const [name, build] of Object.entries(LAYERS)) {
    const layer = build();
    for (const target of ['wasm', 'auto'] as const) {
      const { tensel, [WEB_PEER]: peer } = (await race(layer, 1, { [WEB_PEER]: web }, target)).milliseconds;
      rows.push({ Layer: name, Target: target, Tensel: tensel, [WEB_PEER]: peer, Lead: ratio(peer / tensel) });
    }
  }
  printTable('Single layers on one thread, median ms.', rows);
}
