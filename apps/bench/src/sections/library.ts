// transformers.js on Tensel and on both of ONNX Runtime's builds, each in a process of its own.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeHubModels } from '@tensel/testing/hub-models';
import { runInNewProcess } from '../process.ts';
import { figure, printTable, ratio } from '../table.ts';
import { median } from '../timing.ts';

const THREADS = 2;
const ROUNDS = 3;

const RUNTIMES = [
  { label: 'Tensel', name: '@tensel/ort', provider: 'cpu' },
  { label: 'onnxruntime-node', name: 'onnxruntime-node', provider: 'cpu' },
  { label: 'Tensel, wasm', name: '@tensel/ort', provider: 'wasm' },
  { label: 'onnxruntime-web', name: 'onnxruntime-web', provider: 'wasm' },
];

// The library takes a runtime from this global. With the paths set, it downloads none.
const PROLOGUE = `const [{ name, provider }, hub, model, threads] = args;
const ort = (globalThis[Symbol.for('onnxruntime')] = await import(name));
Object.assign(ort.env.wasm, { numThreads: threads, wasmPaths: new URL('.', import.meta.resolve(name)).href });
const { AutoModelForCausalLM, env, pipeline, Tensor } = await import('@huggingface/transformers');
Object.assign(env, { localModelPath: hub, allowRemoteModels: false });
const options = { device: 'auto', session_options: { executionProviders: [provider], intraOpNumThreads: threads } };`;

/** One text at a time, of 8 to 64 tokens. The first pass over them is not timed. */
const EMBED = `const extract = await pipeline('feature-extraction', model, { ...options, dtype: 'q8' });
const texts = Array.from({ length: 57 }, (_, index) => 'a '.repeat(8 + ((23 * index) % 57)));
let start;
for (let pass = 0; pass < 2; pass++) {
  start = performance.now();
  for (const text of texts) await extract(text, { pooling: 'mean', normalize: true });
}
console.log((1000 * texts.length) / (performance.now() - start));`;

/** After a prompt of 16 tokens, for 3 seconds or 100 tokens. The first five tokens are not timed. */
const GENERATE = `const decoder = await AutoModelForCausalLM.from_pretrained(model, { ...options, dtype: 'q4' });
const row = (valueAt) => new Tensor('int64', Array.from({ length: 16 }, (_, index) => BigInt(valueAt(index))), [1, 16]);
const times = [];
const stop = () => [times.push(performance.now()) > 8 && times.at(-1) - times[4] > 3000];
const prompt = { input_ids: row((index) => 97 * index), attention_mask: row(() => 1) };
await decoder.generate({ ...prompt, max_new_tokens: 100, do_sample: false, stopping_criteria: [stop] });
console.log((1000 * (times.length - 5)) / (times.at(-1) - times[4]));`;

/** The library disposes of no cache on the CPU. Gives the resident MB after every 500 tokens. */
const LONG_RUN = `const decoder = await AutoModelForCausalLM.from_pretrained(model, { ...options, dtype: 'q4' });
const one = () => new Tensor('int64', [1n], [1, 1]);
const sizes = [];
const watch = ([{ length }]) => {
  if (length % 500 === 0) sizes.push(process.memoryUsage.rss() / 1e6);
  return [false];
};
await decoder.generate({ input_ids: one(), attention_mask: one(), max_new_tokens: 2000, do_sample: false, stopping_criteria: [watch] });
console.log(JSON.stringify(sizes));`;

const JOBS = [
  { label: 'Embeddings', model: 'minilm-q8', program: EMBED },
  { label: 'Tokens', model: 'smollm-q4', program: GENERATE },
  { label: 'Tokens', model: 'smollm-genai-q4', program: GENERATE },
];

function measure({ label, model, program }: (typeof JOBS)[number], hub: string): Record<string, string | number> {
  const rounds = Array.from({ length: ROUNDS }, () =>
    RUNTIMES.map((runtime) => runInNewProcess<number>(`${PROLOGUE}\n${program}`, [runtime, hub, model, THREADS])),
  );
  const rates = RUNTIMES.map((_, index) => median(rounds.map((round) => round[index])));
  return {
    Job: `${label}, ${model}`,
    ...Object.fromEntries(RUNTIMES.map((runtime, index) => [runtime.label, rates[index]])),
    'Lead on node': ratio(rates[0] / rates[1]),
    'Lead on web': ratio(rates[2] / rates[3]),
  };
}

export async function benchLibrary(): Promise<void> {
  const hub = await mkdtemp(join(tmpdir(), 'tensel-bench-'));
  try {
    await writeHubModels(hub, process.env.TENSEL_BENCH_MODELS || hub);
    const rows = JOBS.map((job) => measure(job, hub));
    printTable(`transformers.js on ${THREADS} threads: how many a second, as the median of ${ROUNDS} processes.`, rows);
    const sizes = runInNewProcess<number[]>(`${PROLOGUE}\n${LONG_RUN}`, [RUNTIMES[0], hub, 'smollm-genai-q4', THREADS]);
    console.log(
      `\nResident MB after every 500 tokens of smollm-genai-q4, whose cache takes 23 more: ${sizes.map(figure).join(', ')}`,
    );
  } finally {
    await rm(hub, { recursive: true });
  }
}
