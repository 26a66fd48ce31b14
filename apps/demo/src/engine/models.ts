// The visitor's own model. Only the latest is kept.
import { describePorts } from '@tensel/graph/internal';
import { type Graph, load, type Model, type ProfileEntry, TenselError } from 'tensel';
import { type Format, outlineOf, readBytes, readGraph } from 'tensel/internal';
import { describeInput, inputsFor, type ModelInput, type RunRequest } from './inputs.ts';
import { Latest } from './latest.ts';
import { describeOutput, type OutputSummary } from './outputs.ts';
import { profileOf } from './profile.ts';
import { type Measured, measure } from './task.ts';

export interface ModelRequest {
  /** Files lose their identity on the way to the worker. */
  id: number;
  file: File;
  weights: File[];
}

export interface ModelFacts {
  format: Format;
  nodes: number;
  inputs: ModelInput[];
  /** All that the model needs and Tensel lacks. */
  missing: readonly string[];
  /** Why it cannot run, although it can be drawn. */
  refusal?: Pick<TenselError, 'code' | 'message'>;
}

export interface ModelRun extends Measured {
  outputs: OutputSummary[];
  profile: ProfileEntry[];
}

const graphs = new Latest<Graph>();
const models = new Latest<Model>((model) => model.dispose());

function graphOf({ id, file, weights }: ModelRequest): Promise<Graph> {
  const externalData = Object.fromEntries(weights.map((weight) => [weight.name, weight]));
  return graphs.get(String(id), () => readGraph(file, { externalData }));
}

function refusalFor({ code, message, missing }: TenselError): ModelFacts['refusal'] {
  if (missing.length > 0) return { code, message: `this model cannot run, because Tensel lacks ${missing.join(', ')}` };
  return { code, message: message.replace('give that file through `externalData`', 'choose or drop that file too') };
}

export async function openModel(request: ModelRequest): Promise<ModelFacts> {
  const { format, nodes, innerNodes } = await outlineOf(await readBytes(request.file, {}));
  const facts = { format, nodes: nodes.length + innerNodes.length, inputs: [], missing: [] };
  try {
    const graph = await graphOf(request);
    return { ...facts, inputs: describePorts(graph.inputs, graph.facts).map(describeInput) };
  } catch (error) {
    if (!(error instanceof TenselError)) throw error;
    return { ...facts, missing: error.missing, refusal: refusalFor(error) };
  }
}

export async function runModel(opened: ModelRequest, request: RunRequest, signal: AbortSignal): Promise<ModelRun> {
  const { backend, feed } = request;
  const model = await models.get(`${opened.id} ${backend}`, async () => load(await graphOf(opened), { backend }));
  const inputs = await inputsFor(model.inputs, request);
  const [results, measured] = await measure(model, () => model.run(inputs, { signal }));
  const profile = await profileOf(model, inputs, signal);
  const outputs = model.outputs.map((port) => describeOutput(port, results[port.name], feed?.isBgr ?? false));
  return { ...measured, outputs: await Promise.all(outputs), profile };
}
