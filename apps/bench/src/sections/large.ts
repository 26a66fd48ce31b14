// Quantised models of a billion weights: a 4-bit decoder in Node and in Chromium, and files of a gigabyte.
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { DECODER_DATA, quantizedDecoder } from '@tensel/testing/seeded-decoder';
import { buildSync } from 'esbuild';
import * as native from 'onnxruntime-node';
import { chromiumPath, withChromium } from '../chromium.ts';
import { type Generation, PROMPT, row, SAMPLE_LENGTH } from '../generate.ts';
import type { bench as pageBench } from '../in-browser.ts';
import { runInNewProcess } from '../process.ts';
import { feedsFor, relativeDifference } from '../race.ts';
import { figure, printTable } from '../table.ts';

declare const bench: typeof pageBench;

/** Those of Llama 3.2 1B, but for a smaller vocabulary. */
const SIZES = { layers: 16, width: 2048, innerWidth: 8192, heads: 32, keyHeads: 8, words: 32_000 };
const THREADS = 2;
const MOST_DIFFERENCE = 2e-4;

async function writeDecoder(path: string, dataPath: string): Promise<string> {
  const { bytes, data, weightCount } = quantizedDecoder(SIZES);
  await Promise.all([writeFile(path, bytes), writeFile(dataPath, data)]);
  return `${figure(weightCount / 1e9)} billion weights of 4 bits in ${figure(data.length / 1e6)} MB of external data`;
}

async function peerSample(path: string): Promise<Float32Array> {
  const session = await native.InferenceSession.create(path, { logSeverityLevel: 3 });
  const empty = {
    dtype: 'float32',
    shape: [1, SIZES.keyHeads, 0, SIZES.width / SIZES.heads],
    data: new Float32Array(),
  };
  const inputs = Object.fromEntries(session.inputNames.map((name) => [name, empty]));
  const prompt = { input_ids: row(PROMPT), attention_mask: row(PROMPT.map(() => 1)) };
  const { logits } = await session.run(feedsFor(native, { ...(inputs as object), ...prompt }));
  await session.release();
  return (logits.data as Float32Array).subarray(-SIZES.words).slice(0, SAMPLE_LENGTH);
}

function generateInNode(path: string): Generation & { peak: number } {
  const entry = fileURLToPath(new URL('../src/generate.ts', import.meta.url));
  const options = { bundle: true, format: 'esm', packages: 'external', target: 'node20' } as const;
  const [{ text }] = buildSync({ ...options, entryPoints: [entry], write: false }).outputFiles;
  const report = 'console.log(JSON.stringify({ ...(await generate(...args)), peak: await peakResidentBytes() }));';
  return runInNewProcess(`${text}\n${report}`, [path, THREADS]);
}

function generateInChromium(path: string, dataPath: string): Promise<[string, Generation]> {
  return withChromium(async ({ files, host, open }) => {
    files.set('/decoder.onnx', ['application/octet-stream', await readFile(path)]);
    files.set(`/${DECODER_DATA}`, ['application/octet-stream', await readFile(dataPath)]);
    const page = await open();
    return [host, await page.evaluate((threads) => bench.generate('/decoder.onnx', threads), THREADS)];
  });
}

async function benchDecoder(folder: string): Promise<void> {
  const [path, dataPath] = ['decoder.onnx', DECODER_DATA].map((name) => join(folder, name));
  const description = await writeDecoder(path, dataPath);
  const expected = await peerSample(path);
  const generations: [string, Generation & { peak?: number }][] = [
    [`Node ${process.versions.node}`, generateInNode(path)],
  ];
  if (existsSync(chromiumPath)) generations.push(await generateInChromium(path, dataPath));
  else console.error(`There is no ${chromiumPath}, so the decoder is not run in a browser. Set TENSEL_CHROMIUM.`);
  const rows = generations.map(([host, { loadMs, promptMs, tokenMs, tokens, sample, peak }]) => {
    const difference = relativeDifference(sample, expected);
    if (!(difference <= MOST_DIFFERENCE))
      throw new Error(`in ${host} the logits differ from the peer's by ${difference}`);
    return {
      Host: host,
      'Load, ms': loadMs,
      'First run, ms': promptMs,
      'A token, ms': tokenMs,
      'Peak, MB': peak ? peak / 1e6 : '',
      Difference: difference.toExponential(0),
      Tokens: tokens.join(' '),
    };
  });
  printTable(
    `A decoder with ${description}, on ${THREADS} threads. The difference is from onnxruntime-node's logits.`,
    rows,
  );
}

const [QDQ_LAYERS, QDQ_WIDTH] = [15, 8192];

/** Square products between QDQ pairs, whose weights have a scale for each index along `axis`. */
function qdqFile(axis: number): Uint8Array {
  const net = new OnnxWriter();
  const data = new Int8Array(QDQ_WIDTH ** 2).map((_, place) => Math.imul(place, 0x9e3779b1) >> 24);
  const scale = net.floats([0.05], []);
  let x = net.input('x', 'float32', [1, QDQ_WIDTH]);
  for (let layer = 0; layer < QDQ_LAYERS; layer++) {
    const levels = net.weight({ dtype: 'int8', shape: [QDQ_WIDTH, QDQ_WIDTH], data });
    const weights = net.node('DequantizeLinear', [levels, net.floats(new Float32Array(QDQ_WIDTH).fill(2e-4))], {
      axis,
    });
    x = net.node('MatMul', [net.node('DequantizeLinear', [net.node('QuantizeLinear', [x, scale]), scale]), weights]);
  }
  return net.output(x).bytes();
}

const QDQ_PROGRAM = `import { load } from 'tensel';
const [path, width] = args;
const attempt = async () => {
  const model = await load(path, { backend: 'cpu' });
  await model.run({ x: { shape: [1, width], data: new Float32Array(width).fill(1) } });
  return 'runs';
};
const outcome = await attempt().catch((error) => 'refused with ' + error.code);
console.log(JSON.stringify([outcome, performance.now(), await peakResidentBytes()]));`;

async function benchLargeFiles(folder: string): Promise<void> {
  const path = join(folder, 'qdq.onnx');
  const rows = [];
  for (const [axis, scales] of ['for each row, which no kernel reads', 'for each column'].entries()) {
    await writeFile(path, qdqFile(axis));
    const [outcome, time, peak] = runInNewProcess<[string, number, number]>(QDQ_PROGRAM, [path, QDQ_WIDTH]);
    const file = (await stat(path)).size;
    rows.push({
      "The weights' scales": scales,
      'File, MB': file / 1e6,
      Outcome: outcome,
      ms: time,
      'Peak, MB': peak / 1e6,
    });
  }
  printTable('A QDQ file of a billion weights, loaded and run once in a new process.', rows);
}

export async function benchLarge(): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'tensel-bench-'));
  try {
    await benchDecoder(folder);
    await benchLargeFiles(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}
