// The webgpu backend beside ONNX Runtime's native WebGPU provider. Times include the upload and the readback.
import { getDevice } from '@tensel/backend-webgpu';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { createTextReader, decodePicture } from '@tensel/vision';
import * as peer from 'onnxruntime-node';
import { load, type Tensor } from 'tensel';
import { counted } from '../gpu-usage.ts';
import { printLead } from '../leads.ts';
import { ocrModels, type Subject, subjects } from '../models.ts';
import { feedsFor, relativeDifference } from '../race.ts';
import { printTable, type Row, ratio } from '../table.ts';
import { median, timeInTurns, timeOnce } from '../timing.ts';

const MOST_DIFFERENCE = 1e-3;
const NEW_WIDTHS = 21;
const PAGE_READS = 9;

/** A device that has compiled nothing yet. */
async function freshDevice(): Promise<GPUDevice> {
  const used = await getDevice();
  used.destroy();
  await used.lost;
  return getDevice();
}

function differenceOf(outputs: Record<string, Tensor>, expected: peer.InferenceSession.ReturnType): number {
  const each = Object.entries(expected).map(([name, { data }]) =>
    relativeDifference(outputs[name].data as Float32Array, data as Float32Array),
  );
  return Math.max(...each);
}

async function raceOnGpu({ name, open }: Subject): Promise<[speed: Row, start: Row, lead: number]> {
  const { bytes, inputs } = await open();
  const feeds = feedsFor(peer, inputs);
  const device = await freshDevice();
  const start = performance.now();
  const model = await load(bytes, { backend: 'webgpu' });
  const first = await counted(device, () => model.run(inputs));
  const firstResult = performance.now() - start;
  const later = await counted(device, () => model.run(inputs));

  const peerStart = performance.now();
  const session = await peer.InferenceSession.create(bytes, { executionProviders: ['webgpu'], logSeverityLevel: 3 });
  await session.run(feeds);
  const peerFirstResult = performance.now() - peerStart;

  const half = await load(bytes, { backend: 'webgpu', precision: 'float16' });
  const onCpu = await peer.InferenceSession.create(bytes, { logSeverityLevel: 3 });
  const expected = await onCpu.run(feeds);
  await onCpu.release();
  const times = await timeInTurns({
    tensel: () => model.run(inputs),
    peer: () => session.run(feeds),
    half: () => half.run(inputs),
  });
  const [difference, halfDifference] = [await model.run(inputs), await half.run(inputs)].map((outputs) =>
    differenceOf(outputs, expected),
  );
  if (!(difference <= MOST_DIFFERENCE))
    throw new Error(`${name} differs from ONNX Runtime's CPU result by ${difference}`);
  await Promise.all([model.dispose(), half.dispose(), session.release()]);
  return [
    {
      Model: name,
      Tensel: times.tensel,
      'ONNX Runtime': times.peer,
      Lead: ratio(times.peer / times.tensel),
      Difference: difference.toExponential(0),
      float16: times.half,
      'Its difference': halfDifference.toExponential(0),
    },
    {
      Model: name,
      Tensel: firstResult,
      'ONNX Runtime': peerFirstResult,
      Pipelines: `${first.createComputePipelineAsync}`,
      Dispatches: `${later.dispatchWorkgroups}`,
      Submits: `${later.submit}`,
    },
    times.peer / times.tensel,
  ];
}

async function benchWidths(): Promise<Row> {
  const device = await freshDevice();
  const model = await load(ocrModels.recognizer, { backend: 'webgpu' });
  const inputsAt = (width: number): Record<string, Tensor> => ({
    x: seededTensor(seededRandom(width), [1, 3, 48, width]),
  });
  await model.run(inputsAt(320));
  const [firsts, seconds]: number[][] = [[], []];
  const counts = await counted(device, async () => {
    for (let index = 1; index <= NEW_WIDTHS; index++) {
      const inputs = inputsAt(320 + 37 * index);
      for (const times of [firsts, seconds]) times.push(await timeOnce(() => model.run(inputs)));
    }
  });
  await model.dispose();
  const Work = `OCR recogniser, ${NEW_WIDTHS} new widths`;
  return {
    Work,
    'First run': median(firsts),
    'Later runs': median(seconds),
    'New pipelines': `${counts.createComputePipelineAsync}`,
  };
}

async function benchPage(backend: 'webgpu' | 'cpu'): Promise<Row> {
  const pixels = await decodePicture(testDataPath('pictures', 'a4-page.png'));
  const device = await freshDevice();
  const reader = await createTextReader({ backend });
  let lines = 0;
  const read = async (): Promise<void> => {
    lines = (await reader.read(pixels)).lines.length;
  };
  const times: number[] = [];
  const counts = await counted(device, async () => {
    for (let turn = 0; turn <= PAGE_READS; turn++) times.push(await timeOnce(read));
  });
  await reader.dispose();
  const Work = `The A4 page on ${backend}, ${lines} lines`;
  return {
    Work,
    'First run': times[0],
    'Later runs': median(times.slice(1)),
    'New pipelines': `${counts.createComputePipelineAsync}`,
  };
}

export async function benchGpu(): Promise<void> {
  const { device, description } = (await getDevice()).adapterInfo;
  const rows: [Row, Row, number][] = [];
  for (const subject of subjects) rows.push(await raceOnGpu(subject));
  printTable(
    `WebGPU on ${device} (${description}), batch 1, median ms.`,
    rows.map(([speed]) => speed),
  );
  const leads = rows.map(([, , lead]) => lead);
  printLead(`${leads.length} models`, 'WebGPU', "ONNX Runtime's WebGPU", leads);
  printTable(
    'From load to the first result in ms, and what a run takes.',
    rows.map(([, start]) => start),
  );
  const pages = hasTestData ? [await benchPage('webgpu'), await benchPage('cpu')] : [];
  printTable('Changing input sizes, ms.', [await benchWidths(), ...pages]);
}
