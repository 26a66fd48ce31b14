// MNN's benchmark networks come without weights. This gives them seeded ones that keep activations in a sane range.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { testDataPath } from './data.ts';
import { decode } from './flatbuffers-schema.ts';
import { netSchema, type Op, typeOf } from './mnn-schema.ts';
import { type Draft, encodeMnn } from './mnn-writer.ts';
import type { SeededModel } from './seeded-models.ts';
import { type Random, seededRandom, seededTensor } from './seeded-values.ts';
import { readZooJson } from './zoo.ts';

interface Listing {
  model: string;
  input: string;
  shape: number[];
}

const listings = (): Listing[] => readZooJson<{ benchmark: Listing[] }>('zoo', 'index.json').benchmark;
const nameOf = ({ model }: Listing): string => basename(model, '.mnn');

function withWeights(op: Op, random: Random, extraGain: number): Draft<Op> {
  const seeded = (length: number, deviation: number, mean = 0): Float32Array =>
    seededTensor(random, [length], deviation, mean).data;
  const { Convolution2D, Scale, Blob } = op.main;
  if (Convolution2D?.common) {
    const { common } = Convolution2D;
    const groupInputs = typeOf(op).includes('Depthwise') ? 1 : common.inputCount / common.group;
    const taps = groupInputs * common.kernelY * common.kernelX;
    const gain = extraGain * (common.relu || common.relu6 ? 2 : 1);
    const weight = seeded(common.outputCount * taps, Math.sqrt(gain / taps));
    return { ...op, main: { Convolution2D: { common, weight, bias: seeded(common.outputCount, 0.05) } } };
  }
  if (Scale) {
    const { channels } = Scale;
    return { ...op, main: { Scale: { channels, scale: seeded(channels, 0.1, 0.8), bias: seeded(channels, 0.05) } } };
  }
  if (Blob?.dataType !== 'float' || Blob.float32s?.length) return op;
  const length = (Blob.dims ?? []).reduce((a, b) => a * b, 1);
  return { ...op, main: { Blob: { ...Blob, float32s: seeded(length, 0.05) } } };
}

/** The networks of `zoo/benchmark` in the external test data. */
export function mnnBenchmarkNames(): string[] {
  return listings().map(nameOf);
}

/** One of those networks as a whole `.mnn` file, with a seeded input. `gain` scales the variance of its weights. */
export function mnnBenchmarkModel(name: string, { seed = 1, gain = 1 } = {}): SeededModel {
  const listing = listings().find((each) => nameOf(each) === name);
  if (!listing) throw new Error(`there is no benchmark network ${name}`);
  const random = seededRandom(seed);
  const net = decode(readFileSync(testDataPath('zoo', listing.model)), netSchema);
  const bytes = encodeMnn({ ...net, bizCode: 'tensel', ops: net.ops.map((op) => withWeights(op, random, gain)) });
  return { name, bytes, inputs: { [listing.input]: seededTensor(random, listing.shape) } };
}
