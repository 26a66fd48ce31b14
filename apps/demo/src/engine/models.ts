// The visitor's own model. Only the latest is kept.
import { pictureOptionsFor } from '@tensel/graph/internal';
import { isFloat } from '@tensel/ops/internal';
import type { PictureToTensorOptions, TensorEncoding } from '@tensel/sampler';
import {
  type Graph,
  type Input,
  load,
  type Model,
  type PictureInput,
  type ProfileEntry,
  TenselError,
  type TensorInfo,
} from 'tensel';
import { outlineOf, readBytes, readGraph } from 'tensel/internal';
import { assumedShape, noise } from '../../../cli/src/models/noise.ts';
import type { Picture } from '../picture.ts';
import { describeOutput, type OutputSummary } from './outputs.ts';
import { pixelsOf } from './pixels.ts';
import { profileOf } from './profile.ts';
import { type BackendChoice, type Measured, measure } from './task.ts';

export interface ModelRequest {
  /** Files lose their identity on the way to the worker. */
  id: number;
  file: File;
  weights: File[];
}

export interface ModelInput extends TensorInfo {
  /** Its shape with the open sizes filled in. */
  assumed: number[];
  takesPicture: boolean;
}

export interface ModelFacts {
  format: string;
  nodes: number;
  inputs: ModelInput[];
  /** All that the model needs and Tensel lacks. */
  missing: readonly string[];
}

export interface RunRequest {
  model: ModelRequest;
  backend: BackendChoice;
  /** One for each input. */
  shapes: number[][];
  /** Without it, every input is noise. */
  feed?: { picture: Picture; isBgr: boolean } & Pick<TensorEncoding, 'mean' | 'scale'>;
}

export interface ModelRun extends Measured {
  outputs: OutputSummary[];
  profile: ProfileEntry[];
}

let opened: { id: number; graph: Promise<Graph> } | undefined;
let loaded: { key: string; model: Promise<Model> } | undefined;

function graphOf({ id, file, weights }: ModelRequest): Promise<Graph> {
  if (opened?.id === id) return opened.graph;
  const externalData = Object.fromEntries(weights.map((weight) => [weight.name, weight]));
  const graph = readGraph(file, { externalData }).catch((error) => {
    if (!(error instanceof TenselError)) throw error;
    const message = error.message.replace(
      'give that file through `externalData`',
      'choose or drop both files together',
    );
    throw new TenselError(error.code, message, { missing: error.missing });
  });
  opened = { id, graph };
  return graph;
}

function modelOf({ model: request, backend }: RunRequest): Promise<Model> {
  const key = `${request.id} ${backend}`;
  if (loaded?.key === key) return loaded.model;
  // Whoever asked for the last one has heard of its failure.
  loaded?.model.then((model) => model.dispose()).catch(() => {});
  loaded = { key, model: graphOf(request).then((graph) => load(graph, { backend })) };
  return loaded.model;
}

/** The size, layout and channels that a shape implies, if it is that of one picture. */
function pictureOptions(port: TensorInfo, shape: number[]): PictureToTensorOptions | undefined {
  if (shape[0] !== 1 || !['float32', 'float16', 'uint8'].includes(port.dtype)) return undefined;
  const options = pictureOptionsFor({ ...port, shape }, {});
  return options.channels && options;
}

function describeInput({ name, dtype, shape }: TensorInfo): ModelInput {
  const port = { name, dtype, shape };
  // With no shape declared, floats are most often a picture, and integers a single setting.
  const assumed = assumedShape(shape ?? (isFloat(dtype) ? [null, null, null, null] : []));
  return { ...port, assumed, takesPicture: pictureOptions(port, assumed) !== undefined };
}

export async function openModel(request: ModelRequest): Promise<ModelFacts> {
  const { format, nodes, innerNodes } = await outlineOf(await readBytes(request.file, {}));
  const facts = { format, nodes: nodes.length + innerNodes.length, inputs: [], missing: [] };
  try {
    return { ...facts, inputs: (await graphOf(request)).inputs.map(describeInput) };
  } catch (error) {
    if (error instanceof TenselError && error.missing.length > 0) return { ...facts, missing: error.missing };
    throw error;
  }
}

async function pictureInput(
  port: TensorInfo,
  options: PictureToTensorOptions,
  { picture, isBgr, mean, scale }: NonNullable<RunRequest['feed']>,
): Promise<PictureInput> {
  const isColour = options.channels === 'rgb';
  // Means and scales for each channel are given in the order RGB.
  const fitted = (values: TensorEncoding['mean']): TensorEncoding['mean'] => {
    if (port.dtype === 'uint8') return undefined;
    if (typeof values !== 'object') return values;
    if (!isColour) return values[1];
    return isBgr ? values.toReversed() : values;
  };
  return {
    ...options,
    picture: await pixelsOf(picture),
    channels: isColour && isBgr ? 'bgr' : options.channels,
    mean: fitted(mean),
    scale: fitted(scale),
    background: 255,
  };
}

async function inputsFor(ports: readonly TensorInfo[], { shapes, feed }: RunRequest): Promise<Record<string, Input>> {
  const entries: [string, Input][] = [];
  let hasPicture = false;
  for (const [index, port] of ports.entries()) {
    const options = feed && pictureOptions(port, shapes[index]);
    entries.push([
      port.name,
      options ? await pictureInput(port, options, feed) : noise(port, shapes[index], index + 1),
    ]);
    hasPicture ||= options !== undefined;
  }
  if (feed && !hasPicture) throw new Error('a picture needs a shape such as 1, 3, 224, 224; other shapes run on noise');
  return Object.fromEntries(entries);
}

export async function runModel(request: RunRequest, signal: AbortSignal): Promise<ModelRun> {
  const model = await modelOf(request);
  const inputs = await inputsFor(model.inputs, request);
  const [results, measured] = await measure(model, () => model.run(inputs, { signal }));
  const profile = await profileOf(model, inputs, signal);
  const outputs = await Promise.all(Object.entries(results).map(([name, tensor]) => describeOutput(name, tensor)));
  return { ...measured, outputs, profile };
}
