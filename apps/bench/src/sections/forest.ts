// Forests of 500 trees, for one row and for a batch.
import { type ForestShape, seededForest } from '@tensel/testing/seeded-forest';
import { seededRandom } from '@tensel/testing/seeded-values';
import * as web from 'onnxruntime-web';
import { race } from '../race.ts';
import { WEB_PEER } from '../report.ts';
import { printTable, ratio } from '../table.ts';

const COMMON = { trees: 500, features: 30, classes: 4 };
const FORESTS: Record<string, ForestShape> = {
  'Boosted, 32 leaves a tree': { ...COMMON, leaves: 32, isBoosted: true },
  'Random, 256 leaves a tree': { ...COMMON, leaves: 256, isBoosted: false },
};
const BATCHES = [1, 1000];

export async function benchForest(): Promise<void> {
  web.env.wasm.numThreads = 1;
  const rows = [];
  for (const [name, shape] of Object.entries(FORESTS)) {
    const bytes = seededForest(shape);
    for (const batch of BATCHES) {
      const data = Float32Array.from({ length: batch * shape.features }, seededRandom(batch));
      const inputs = { x: { dtype: 'float32' as const, shape: [batch, shape.features], data } };
      const { milliseconds } = await race({ bytes, inputs }, 1, { [WEB_PEER]: web });
      const [ours, theirs] = [milliseconds.tensel, milliseconds[WEB_PEER]];
      rows.push({ Forest: name, Rows: String(batch), Tensel: ours, [WEB_PEER]: theirs, Lead: ratio(theirs / ours) });
    }
  }
  printTable(`${COMMON.trees} trees in WebAssembly on one thread, median ms.`, rows);
}
