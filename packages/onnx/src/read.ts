import { createGraph, type ReadOptions, type Ref } from '@tensel/graph';
import { Graph, type Labelled, lackExternal, lackTensor, type Overridable, STAND_IN } from '@tensel/graph/internal';
import { invalidModel, quote, unsupported } from '@tensel/ops/internal';
import { type Declaration, LARGEST_OVERRIDABLE_BYTES, parseModel, type StoredGraph } from './model.ts';
import { loadConverter } from './operators/load.ts';
import { namesMadeBy, nodesFor, usedNames } from './order.ts';
import type { Scope } from './scope.ts';
import { isSequence } from './sequence.ts';
import { dtypeOf, isTensorType } from './tensors.ts';

function checkOutputs(graph: StoredGraph, outputs: readonly string[]): void {
  const known = namesMadeBy(graph);
  for (const name of outputs) if (!name || !known.has(name)) lackTensor(name);
}

/** A function of its own, so that what it returns holds nothing but the files. */
function overridableOf(
  declared: readonly Declaration[],
  bytes: Uint8Array,
  files: ReadonlyMap<string | undefined, Uint8Array>,
  outputs: readonly string[],
): Overridable | undefined {
  const ports = declared.flatMap(({ name, elementType = 0, shape }) =>
    isTensorType(elementType) ? { name, dtype: dtypeOf(elementType), shape } : [],
  );
  const size = [...files.values()].reduce((sum, { length }) => sum + length, bytes.length);
  if (ports.length === 0 || size > LARGEST_OVERRIDABLE_BYTES) return undefined;
  const readExternal = async (path: string | undefined): Promise<Uint8Array> =>
    files.get(path) ?? lackExternal(path, 'readExternal');
  return { ports, graphWith: (names) => read(bytes, { outputs, readExternal }, names) };
}

/** `given` names the weights that are inputs instead. */
async function read(bytes: Uint8Array, options: ReadOptions, given: ReadonlySet<string>): Promise<Graph> {
  const model = await parseModel(bytes, options);
  const { graph, opsets } = model;
  const { initializers } = graph;
  if (options.outputs) checkOutputs(graph, options.outputs);
  const outputs = options.outputs ?? graph.outputs.map(({ name }) => name);
  if (outputs.length === 0) invalidModel('the graph has no outputs');
  const nodes = nodesFor(graph, outputs);
  const used = usedNames(nodes, outputs);

  const converter = await loadConverter(bytes, options, model);
  for (const tensor of model.externalTensors) {
    const path = tensor.external?.get('location') || invalidModel(`${quote(tensor.name)} names no file`);
    const isIdle = initializers.get(tensor.name) === tensor && !used.has(tensor.name);
    if (!isIdle && !converter.files.has(path)) converter.files.set(path, await converter.readExternal(path));
  }

  const builder = createGraph();
  const scope: Scope = { builder, refs: new Map(), initializers, used, opsets, depth: 0 };
  for (const { name, elementType, shape } of graph.inputs) {
    // Older exporters list every weight among the inputs.
    if (initializers.has(name) && !given.has(name)) continue;
    const declare = (): Ref =>
      builder.input(name, dtypeOf(elementType ?? unsupported('an input that is no tensor')), shape);
    // An input that Tensel cannot hold matters only if it is used.
    if (used.has(name) || isTensorType(elementType)) scope.refs.set(name, converter.attempt(declare) ?? STAND_IN);
  }
  converter.count(nodes.length, 0);
  await converter.addAll(nodes, scope);
  const results = converter.findOutputs(outputs, scope);
  if (results.some(isSequence)) converter.missing.add('an output that is a sequence');
  converter.checkSupport();
  const shapes = new Map(graph.outputs.map(({ name, shape }) => [name, shape]));
  const built = builder.build(
    outputs.map((name, index) => [name, { ref: results[index], shape: shapes.get(name) ?? null }] as const),
  );
  const optional = new Set(graph.inputs.flatMap(({ name, isOptional }) => (isOptional ? name : [])));
  const inputs = built.inputs.map((port) => (optional.has(port.name) ? { ...port, isOptional: true } : port));
  return new Graph(inputs, built.outputs, built.nodes, {
    metadata: model.metadata,
    axes: new Map([...graph.outputs, ...graph.inputs].map(({ name, axes = [] }) => [name, axes])),
    labels: new Map(results.map((ref: Labelled, index) => [outputs[index], ref.labels])),
    overridable: overridableOf(model.overridable, bytes, converter.files, outputs),
  });
}

/** Reads an ONNX file. The graph keeps views of `bytes` and of external files: leave them unchanged. */
export function readOnnx(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  return read(bytes, options, new Set());
}
