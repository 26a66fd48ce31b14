// Transformers on one thread, in the loops that people run them in.
import { stat } from 'node:fs/promises';
import * as web from 'onnxruntime-web';
import { load } from 'tensel';
import { type Architecture, type Builder, withArchitectures } from '../architectures.ts';
import { printLead } from '../leads.ts';
import { type Inputs, isDecoder, peerSteps, raceSteps, scriptOf, tenselSteps } from '../loops.ts';
import { WEB_PEER } from '../report.ts';
import { figure, printTable, ratio } from '../table.ts';
import { timeOnce } from '../timing.ts';

const RUNS = { 'minilm-f32': 120, 'smollm-f32': 60, 'whisper-dec-f32': 80, 'whisper-enc-f32': 7 };

/** Searching is the fastest way that JavaScript has to read memory. The buffer is far larger than any cache. */
async function memoryGigabytesPerSecond(): Promise<number> {
  const bytes = Buffer.alloc(2 ** 29, 1);
  const times = [];
  for (let round = 0; round < 5; round++) times.push(await timeOnce(() => bytes.indexOf(0)));
  return bytes.length / Math.min(...times) / 1e6;
}

/** A token reads the whole file's weights, and the keys and values of cross-attention. */
async function bytesPerToken({ path }: Architecture, [first]: readonly Inputs[]): Promise<number> {
  const fixed = Object.entries(first).filter(([name]) => name.includes('.encoder.'));
  return fixed.reduce((bytes, [, { data }]) => bytes + data.byteLength, (await stat(path)).size);
}

async function benchLoops(builder: Builder, folder: string): Promise<void> {
  const [rows, leads] = [[], []] as [Record<string, string | number>[], number[]];
  for (const [name, runs] of Object.entries(RUNS)) {
    const architecture = builder.build(name, folder);
    await using model = await load(architecture.path, { backend: 'cpu', target: 'wasm', threads: 1 });
    const session = await web.InferenceSession.create(architecture.path, { logSeverityLevel: 3 });
    const script = scriptOf(architecture, builder, runs);
    const [ours, theirs] = await raceSteps(name, [tenselSteps(model, architecture), peerSteps(web, session)], script);
    await session.release();
    const rate = isDecoder(architecture) ? (await bytesPerToken(architecture, script)) / ours / 1e6 : '';
    rows.push({ Model: name, Tensel: ours, [WEB_PEER]: theirs, Lead: ratio(theirs / ours), 'GB/s': rate });
    leads.push(theirs / ours);
  }
  const bandwidth = figure(await memoryGigabytesPerSecond());
  printTable(
    `Node ${process.versions.node}, one thread, median ms for a step. One core reads ${bandwidth} GB/s.`,
    rows,
  );
  printLead(`${leads.length} float transformers`, 'WebAssembly, one thread', WEB_PEER, leads);
}

export function benchTransformers(): Promise<void> {
  web.env.wasm.numThreads = 1;
  return withArchitectures(benchLoops);
}
