// Quantised models on one thread, in the loops that people run them in, beside the peer and their own float twins.
import { mobileNetV2, resNet50, type SeededModel } from '@tensel/testing/seeded-models';
import * as web from 'onnxruntime-web';
import { load } from 'tensel';
import { type Builder, toleranceOf, withArchitectures } from '../architectures.ts';
import { printLead } from '../leads.ts';
import { peerSteps, raceSteps, type Step, scriptOf, tenselSteps } from '../loops.ts';
import { WEB_PEER } from '../report.ts';
import { printTable, ratio } from '../table.ts';
import { geometricMean } from '../timing.ts';

type Subject = [name: string, runs: number, twin: string | (() => SeededModel)];

const INT8: Subject[] = [
  ['minilm-q8', 120, 'minilm-f32'],
  ['whisper-enc-q8', 7, 'whisper-enc-f32'],
  ['whisper-dec-q8', 80, 'whisper-dec-f32'],
  ['resnet50-qdq', 15, resNet50],
  ['mobilenetv2-qdq', 40, mobileNetV2],
  ['mobilenetv2-qop', 40, mobileNetV2],
];
const FOUR_BITS: Subject[] = [
  ['smollm-q4', 20, 'smollm-f32'],
  ['smollm-genai-q4', 20, 'smollm-f32'],
];
export const QUANTIZED_MODELS: string[] = [...INT8, ...FOUR_BITS].map(([name]) => name);

const LEAST_LEADS = { int8: 1.25, int8Mean: 1.8, fourBits: 10 };
const OPTIONS = { backend: 'cpu', target: 'wasm', threads: 1 } as const;

const verdict = (lead: number, least: number): string => `${ratio(lead)}, ${lead >= least ? 'met' : 'missed'}`;

/** The median milliseconds of Tensel, the peer and the twin. */
async function race([name, runs, twinSource]: Subject, builder: Builder, folder: string): Promise<number[]> {
  const architecture = builder.build(name, folder);
  const twin = typeof twinSource === 'string' ? builder.build(twinSource, folder) : twinSource();
  await using model = await load(architecture.path, OPTIONS);
  await using twinModel = await load('path' in twin ? twin.path : twin.bytes, OPTIONS);
  const session = await web.InferenceSession.create(architecture.path, { logSeverityLevel: 3 });
  // The twin's export may have other inputs, so it follows a script of its own.
  const twinScript = 'path' in twin ? scriptOf(twin, builder, runs) : new Array(runs).fill(twin.inputs);
  const runTwin = tenselSteps(twinModel, architecture);
  const twinSteps: Step = () => runTwin(twinScript.shift());
  const steps = [tenselSteps(model, architecture), peerSteps(web, session), twinSteps];
  const times = await raceSteps(name, steps, scriptOf(architecture, builder, runs), toleranceOf(name));
  await session.release();
  return times;
}

async function benchGroup(
  label: string,
  subjects: Subject[],
  least: number,
  builder: Builder,
  folder: string,
): Promise<number[]> {
  const [rows, leads] = [[], []] as [Record<string, string | number>[], number[]];
  for (const subject of subjects) {
    const [ours, theirs, twin] = await race(subject, builder, folder);
    leads.push(theirs / ours);
    rows.push({
      Model: subject[0],
      Tensel: ours,
      [WEB_PEER]: theirs,
      [`Lead (at least ${least}x)`]: verdict(theirs / ours, least),
      'Float twin': twin,
      'Lead on the twin': verdict(twin / ours, 1),
    });
  }
  printTable(`${label} in WebAssembly. Node ${process.versions.node}, one thread, median ms for a step.`, rows);
  printLead(`${leads.length} ${label}`, 'WebAssembly, one thread', WEB_PEER, leads);
  return leads;
}

export function benchQuantizedSpeed(): Promise<void> {
  web.env.wasm.numThreads = 1;
  return withArchitectures(async (builder, folder) => {
    const mean = geometricMean(await benchGroup('int8 models', INT8, LEAST_LEADS.int8, builder, folder));
    console.log(`\nGeometric mean (at least ${LEAST_LEADS.int8Mean}x): ${verdict(mean, LEAST_LEADS.int8Mean)}`);
    await benchGroup('4-bit decoders', FOUR_BITS, LEAST_LEADS.fourBits, builder, folder);
  });
}
