import { createGraph, type Graph, type ReadOptions, type Ref } from '@tensel/graph';
import { invalidInput, invalidModel, TenselError, unsupported } from '@tensel/ops/internal';
import { Converter, PLACEHOLDER, type Scope } from './convert.ts';
import { parseModel, type StoredModel } from './model.ts';
import { namesUsedBy, nodesFor } from './order.ts';
import { dtypeOf, type ExternalFiles, isTensorType } from './tensors.ts';

async function readExternalFiles(
  { graph, externalTensors }: StoredModel,
  used: ReadonlySet<string>,
  { readExternal, signal }: ReadOptions,
): Promise<ExternalFiles> {
  const files = new Map<string, Uint8Array>();
  for (const tensor of externalTensors) {
    const location = tensor.external?.get('location') || invalidModel(`${JSON.stringify(tensor.name)} names no file`);
    const isIdle = graph.initializers.get(tensor.name) === tensor && !used.has(tensor.name);
    if (isIdle || files.has(location)) continue;
    if (!readExternal) {
      throw new TenselError('io', `the model keeps weights in ${JSON.stringify(location)}: give \`readExternal\``);
    }
    files.set(location, await readExternal(location));
    signal?.throwIfAborted();
  }
  return files;
}

function checkOutputs({ graph }: StoredModel, outputs: readonly string[]): void {
  const known = new Set([...graph.inputs.map(({ name }) => name), ...graph.nodes.flatMap((node) => node.outputs)]);
  const stranger = outputs.find((name) => !name || !(known.has(name) || graph.initializers.has(name)));
  if (stranger !== undefined) invalidInput(`the model has no tensor ${JSON.stringify(stranger)}`);
}

/** Reads an ONNX file. The graph keeps views of `bytes` and of external files: leave them unchanged. */
export async function readOnnx(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  options.signal?.throwIfAborted();
  const model = parseModel(bytes);
  const { graph, opsets } = model;
  if (options.outputs) checkOutputs(model, options.outputs);
  const outputs = options.outputs ?? graph.outputs.map(({ name }) => name);
  if (outputs.length === 0) invalidModel('the graph has no outputs');
  const nodes = nodesFor(graph, outputs);
  const used = new Set([...outputs, ...nodes.flatMap(namesUsedBy)]);
  const converter = new Converter(model, await readExternalFiles(model, used, options));

  const builder = createGraph();
  const scope: Scope = { builder, refs: new Map(), initializers: graph.initializers, opsets, depth: 0 };
  for (const { name, elementType, shape } of graph.inputs) {
    // Older exporters list every weight among the inputs.
    if (graph.initializers.has(name)) continue;
    const declare = (): Ref =>
      builder.input(name, dtypeOf(elementType ?? unsupported('an input that is no tensor')), shape);
    // An input that Tensel cannot hold matters only if it is used.
    if (used.has(name) || isTensorType(elementType)) scope.refs.set(name, converter.attempt(declare) ?? PLACEHOLDER);
  }
  const results = converter.convert(nodes, outputs, scope);
  const missing = [...converter.missing].sort();
  if (missing.length > 0) {
    throw new TenselError('unsupported', `the model needs what Tensel lacks: ${missing.join('; ')}`, { missing });
  }
  const shapes = new Map(graph.outputs.map(({ name, shape }) => [name, shape]));
  return builder.build(
    outputs.map((name, index) => [name, { ref: results[index], shape: shapes.get(name) ?? null }] as const),
  );
}
