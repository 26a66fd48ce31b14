import { createGraph, type Graph, type Output, type ReadOptions } from '@tensel/graph';
import { invalidInput, invalidModel, TenselError } from '@tensel/ops/internal';
import { decode } from './flatbuffers.ts';
import { type Net, netSchema } from './schema.ts';
import { nameOf, unreadTensors } from './tensor-list.ts';
import { Translation } from './translation.ts';
import { NEEDS_WEIGHT_FILE, WeightStore } from './weight-store.ts';

export function outputIndexes(net: Net, wanted: readonly string[] | undefined): number[] {
  const written = net.ops.flatMap((op) => op.outputIndexes ?? []);
  const indexes = new Map(written.map((index) => [nameOf(net, index), index]));
  if (wanted) {
    return wanted.map((name) => indexes.get(name) ?? invalidInput(`the model has no tensor ${JSON.stringify(name)}`));
  }
  // Converters have also listed names that no tensor bears.
  const declared = net.outputNames.flatMap((name) => indexes.get(name) ?? []);
  return declared.length > 0 ? declared : unreadTensors(net);
}

function translate(net: Net, outputs: readonly number[], weightFile?: Uint8Array): Graph {
  const builder = createGraph();
  const translation = new Translation(net, new WeightStore(weightFile));
  const results = translation.translate(builder, net, undefined, outputs);
  const missing = [...translation.missing];
  if (missing.length > 0) {
    throw new TenselError('unsupported', `the model needs what Tensel lacks: ${missing.join(', ')}`, { missing });
  }
  return builder.build(results.map(({ ref }, place): [string, Output] => [nameOf(net, outputs[place]), ref]));
}

/** Reads an `.mnn` file. The graph keeps nothing of `bytes`. */
export async function readMnn(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  const { readExternal, signal } = options;
  signal?.throwIfAborted();
  const net = decode(bytes, netSchema);
  if (net.ops.length === 0) invalidModel('the file holds no MNN operators');
  const outputs = [...new Set(outputIndexes(net, options.outputs))];
  if (outputs.length === 0) invalidModel('the model has no outputs: every tensor feeds another, as in a cycle');
  try {
    return translate(net, outputs);
  } catch (error) {
    if (error !== NEEDS_WEIGHT_FILE) throw error;
  }
  if (!readExternal) throw new TenselError('io', 'the model keeps its weights in a .weight file: give `readExternal`');
  const weightFile = await readExternal(undefined);
  signal?.throwIfAborted();
  return translate(net, outputs, weightFile);
}
