import { readFileSync } from 'node:fs';
import { messageOf } from '@tensel/ops/internal';
import { readZooCase, type ZooCase, zooCaseNames } from '@tensel/testing/zoo';
import { load } from 'tensel';
import { printLead } from '../leads.ts';
import { openOnLiteRt, type PeerModel, startLiteRt } from '../litert.ts';
import { printTable, type Row, ratio } from '../table.ts';
import { timeInTurns } from '../timing.ts';

const PEER = 'LiteRT.js';

/** Throws if an output is further from TensorFlow Lite's than its case allows. */
function check(
  who: string,
  results: Record<string, ArrayLike<number | bigint>>,
  { outputs, tolerance }: ZooCase,
): void {
  for (const { name, data, maxAbs, stride = 1, head } of outputs) {
    const fits = (value: number, index: number): boolean =>
      Math.abs(Number(results[name][index * stride]) - value) <= tolerance * maxAbs;
    if (!data.subarray(0, head).every(fits)) throw new Error(`${who} gives another ${name} than TensorFlow Lite`);
  }
}

/** Nothing, with a word on why, if the peer cannot run the model. */
async function tryPeer(name: string, bytes: Uint8Array, zooCase: ZooCase): Promise<PeerModel | undefined> {
  try {
    const peer = await openOnLiteRt(bytes, zooCase.inputs);
    check(PEER, await peer.run(), zooCase);
    return peer;
  } catch (error) {
    console.error(`${PEER} does not run ${name}: ${messageOf(error)}`);
    return undefined;
  }
}

/** On one thread, since the peer's threads need a browser. */
export async function benchTflite(): Promise<void> {
  await startLiteRt();
  const rows: Row[] = [];
  const leads: number[] = [];
  for (const name of zooCaseNames('tflite')) {
    const zooCase = readZooCase(name, 'tflite');
    const bytes = readFileSync(zooCase.path);
    await using wasm = await load(bytes, { backend: 'cpu', target: 'wasm', threads: 1 });
    await using best = await load(bytes, { backend: 'cpu', threads: 1 });
    for (const model of [wasm, best]) {
      const results = Object.entries(await model.run(zooCase.inputs)).map(([output, { data }]) => [output, data]);
      check('Tensel', Object.fromEntries(results), zooCase);
    }
    const peer = await tryPeer(name, bytes, zooCase);
    const times = await timeInTurns<string>({
      'Tensel, wasm': () => wasm.run(zooCase.inputs),
      'Tensel, auto': () => best.run(zooCase.inputs),
      ...(peer && { [PEER]: peer.run }),
    });
    peer?.dispose();
    const lead = times[PEER] / times['Tensel, wasm'];
    if (peer) leads.push(lead);
    rows.push({ Model: name, ...times, 'Lead in WebAssembly': peer ? ratio(lead) : '' });
  }
  printTable(`TFLite models in Node ${process.versions.node}, one thread, median ms.`, rows);
  printLead(`${leads.length} TFLite models`, 'WebAssembly, one thread', PEER, leads);
}
