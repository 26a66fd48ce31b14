// Today's models on the webgpu backend beside ONNX Runtime's native WebGPU provider, in the loops that people run them in.
import { stat } from 'node:fs/promises';
import { getDevice } from '@tensel/backend-webgpu';
import { resNet50 } from '@tensel/testing/seeded-models';
import * as peer from 'onnxruntime-node';
import { load } from 'tensel';
import { type Architecture, type Builder, rowsFor, toleranceOf, withArchitectures } from '../architectures.ts';
import { counted, watchWeights } from '../gpu-usage.ts';
import {
  type Inputs,
  isDecoder,
  LENGTHS,
  peerSteps,
  type Step,
  scriptOf,
  tenselSteps,
  WARM_UP_RUNS,
} from '../loops.ts';
import { relativeDifference } from '../race.ts';
import { figure, printTable, type Row, ratio } from '../table.ts';
import { median, timeOnce } from '../timing.ts';

const BATCHED = 'resnet50-batch32';
/** MiniLM meets each of its lengths once, so every run has a new one. */
const RUNS: Record<string, number> = {
  'minilm-f32': LENGTHS,
  'minilm-q8': LENGTHS,
  'smollm-f32': 180,
  'smollm-q4': 180,
  'smollm-genai-q4': 180,
  'whisper-dec-f32': 80,
  'whisper-dec-q8': 80,
  'whisper-enc-f32': 60,
  'resnet50-qdq': 60,
  [BATCHED]: 30,
};
const PEER_OPTIONS: peer.InferenceSession.SessionOptions = { executionProviders: ['webgpu'], logSeverityLevel: 3 };
const COMPARED_RUNS = 6;
/** A loop that has taken this long ends early. The slower contender then meets shorter caches, which is in its favour. */
const LONGEST_LOOP_MS = 1200;

interface Subject {
  source: string | Uint8Array;
  fileBytes: number;
  loop: Architecture['loop'];
  script: Inputs[];
}

async function subjectOf(name: string, builder: Builder, folder: string): Promise<Subject> {
  if (name === BATCHED) {
    const { bytes, inputs } = resNet50({ batch: 32 });
    return { source: bytes, fileBytes: bytes.length, loop: undefined, script: Array(RUNS[name]).fill(inputs) };
  }
  const architecture = builder.build(name, folder);
  const { path, loop } = architecture;
  return {
    source: path,
    fileBytes: (await stat(path)).size,
    loop,
    script: scriptOf(architecture, builder, RUNS[name]),
  };
}

interface Loop {
  /** After the warm-up. */
  times: number[];
  firstResults: Float32Array[];
}

async function runLoop(step: Step, script: readonly Inputs[]): Promise<Loop> {
  const loop: Loop = { times: [], firstResults: [] };
  let spent = 0;
  for (const [run, inputs] of script.entries()) {
    if (run >= COMPARED_RUNS && spent > LONGEST_LOOP_MS) break;
    const time = await timeOnce(async () => {
      const { data } = await step(inputs);
      if (run < COMPARED_RUNS) loop.firstResults.push(data as Float32Array);
    });
    if (run < WARM_UP_RUNS) continue;
    loop.times.push(time);
    spent += time;
  }
  return loop;
}

const medianOf = (loops: readonly Loop[]): number => median(loops.flatMap(({ times }) => times));

/** A plan's first run also records the dispatches of its next, so they are counted in a later one. */
async function dispatchesPerStep(device: GPUDevice, step: Step, subject: Subject): Promise<number> {
  const inputsAt = (run: number): Inputs => subject.script[isDecoder(subject) ? run : 0];
  for (let run = 0; run < COMPARED_RUNS; run++) await step(inputsAt(run));
  return (await counted(device, () => step(inputsAt(COMPARED_RUNS)))).dispatchWorkgroups;
}

/** Whole loops alternate. A GPU that waited for the peer between steps would lower its clocks. */
async function raceLoops(name: string, subject: Subject): Promise<Row> {
  const { source, fileBytes, script } = subject;
  const device = await getDevice();
  using weights = watchWeights(device);
  await using model = await load(source, { backend: 'webgpu' });
  const ours = [await runLoop(tenselSteps(model, subject), script)];
  const dispatches = await dispatchesPerStep(device, tenselSteps(model, subject), subject);
  // The peer may fail, or take the process with it.
  console.error(
    `${name}: ${figure(medianOf(ours))} ms, ${dispatches} dispatches, ${figure(weights.bytes / 1e6)} MB of weights`,
  );
  const session = await peer.InferenceSession.create(source as string, PEER_OPTIONS);
  const theirs: Loop[] = [];
  try {
    theirs.push(await runLoop(peerSteps(peer, session), script));
    // In a second round no length would be new.
    if (subject.loop !== 'lengths') {
      ours.push(await runLoop(tenselSteps(model, subject), script));
      theirs.push(await runLoop(peerSteps(peer, session), script));
    }
  } finally {
    await session.release();
  }
  const difference = Math.max(
    ...ours[0].firstResults.map((result, run) => relativeDifference(result, theirs[0].firstResults[run])),
  );
  const agrees = difference <= toleranceOf(name);
  if (!agrees) process.exitCode = 1;
  return {
    Tensel: medianOf(ours),
    'ONNX Runtime': medianOf(theirs),
    Lead: ratio(medianOf(theirs) / medianOf(ours)),
    Dispatches: `${dispatches}`,
    'File, MB': fileBytes / 1e6,
    'Weights on the GPU, MB': weights.bytes / 1e6,
    Difference: `${difference.toExponential(0)}${agrees ? '' : ', too much'}`,
  };
}

export function benchGpuTransformers(): Promise<void> {
  return withArchitectures(async (builder, folder) => {
    const rows = await rowsFor(Object.keys(RUNS), async (name) =>
      raceLoops(name, await subjectOf(name, builder, folder)),
    );
    const { device, description } = (await getDevice()).adapterInfo;
    printTable(`WebGPU on ${device} (${description}), median ms for a step.`, rows);
  });
}
