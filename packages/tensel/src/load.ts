import type { Model } from '@tensel/graph';
import {
  checkOptions,
  Graph,
  loadOperators,
  type OptionNames,
  Overrides,
  openModel,
  prune,
  unknownOptionNotes,
} from '@tensel/graph/internal';
import { invalidInput, quote } from '@tensel/ops/internal';
import { locate } from '#host';
import { type BackendOptions, createBackend, prefetchBackend } from './backends.ts';
import { type ExternalData, findExternal } from './external.ts';
import { type Format, formatOf } from './format.ts';
import { type ByteSource, isLocation, type ReadBytesOptions, readBytes } from './source.ts';

export type ModelSource = ByteSource | Graph;

export interface LoadOptions extends BackendOptions, ReadBytesOptions {
  /** The names of any tensors to return, in place of the model's own outputs. Only what they need is run. */
  outputs?: readonly string[];
  /** Weights that the model keeps in other files. Default: the files beside its path or URL. */
  externalData?: ExternalData;
}

export const LOAD_OPTIONS: OptionNames<LoadOptions> = {
  backend: true,
  threads: true,
  target: true,
  memoryLimit: true,
  device: true,
  precision: true,
  outputs: true,
  externalData: true,
  onProgress: true,
  signal: true,
};

function selectOutputs(graph: Graph, names: readonly string[]): Graph {
  const ports = [...names, ...(graph.facts.variables ?? [])].map(
    (name) =>
      graph.outputs.find((port) => port.name === name) ?? invalidInput(`the graph has no output ${quote(name)}`),
  );
  return prune(new Graph(graph.inputs, ports, graph.nodes, { ...graph.facts, overridable: undefined }));
}

const READERS: Record<Format, () => Promise<typeof import('@tensel/onnx').readOnnx>> = {
  mnn: async () => (await import('@tensel/mnn')).readMnn,
  onnx: async () => (await import('@tensel/onnx')).readOnnx,
  tflite: async () => (await import('@tensel/tflite')).readTflite,
};

export async function readGraph(source: ModelSource, options: LoadOptions): Promise<Graph> {
  const { outputs, externalData, signal } = options;
  if (outputs !== undefined && !(Array.isArray(outputs) && outputs.length > 0)) {
    invalidInput('`outputs` is a list of at least one name');
  }
  if (source instanceof Graph) return outputs ? selectOutputs(source, outputs) : source;
  // The name only says which reader to fetch while the file comes. A failure shows below, if it is the right one.
  const extension = isLocation(source) && /\.(mnn|onnx|tflite)($|\?)/.exec(`${source}`)?.[1];
  if (extension) READERS[extension as Format]().catch(() => {});
  const bytes = await readBytes(source, options);
  // A server may answer for a missing file with its front page, and a worker's URLs are relative to its script.
  const url = isLocation(source) ? locate(source) : undefined;
  const read = await READERS[formatOf(bytes, url?.protocol.startsWith('http') ? url : undefined)]();
  const readExternal = async (path: string | undefined): Promise<Uint8Array> =>
    readBytes(findExternal(source, externalData, path), options);
  // Readers let the event loop turn only where there is a signal.
  return read(bytes, { outputs, readExternal, ownsBytes: true, signal: signal ?? new AbortController().signal });
}

/** It keeps the backend's options alone, since the others may hold files. */
function overridesOf(
  { facts }: Graph,
  { externalData, onProgress, signal, ...options }: LoadOptions,
): Overrides | undefined {
  return (
    facts.overridable &&
    new Overrides(facts.overridable, async (graph) => openModel(graph, await createBackend(graph, options)))
  );
}

/** Reads an MNN, ONNX or TFLite model, as its bytes tell, and makes it ready to run. */
export async function load(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  checkOptions(options);
  prefetchBackend(options);
  const graph = await readGraph(source, options);
  // Rare operators are fetched beside the backend. A failure shows when the model is opened.
  loadOperators(graph).catch(() => {});
  const model = await openModel(
    graph,
    await createBackend(graph, options),
    options.signal,
    overridesOf(graph, options),
  );
  model.notes.push(...unknownOptionNotes('load', options, LOAD_OPTIONS));
  return model;
}
