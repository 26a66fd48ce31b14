import { createGraph, type ReadOptions, type Ref } from '@tensel/graph';
import { Graph, NodeBuilder, type Port, Reading, STAND_IN } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import { type Entry, entriesOf, entryFor, type NamedTensor } from './entries.ts';
import { declaredShape, type Op, type StoredSubgraph, TfliteFile } from './file.ts';
import { metadataOf } from './metadata.ts';
import { scaleAndZeroPointOf } from './quantization.ts';
import { neededOps, Scope } from './scope.ts';
import { dtypeOf, isDType } from './types.ts';
import type { Value } from './value.ts';
import { Variables } from './variables.ts';

function declareInputs(reading: Reading, scope: Scope, { inputs, outputs }: Entry, ops: readonly Op[]): void {
  const used = new Set([...ops.flatMap((op) => op.inputs), ...outputs.map(([, index]) => index)]);
  for (const [name, index] of inputs) {
    const tensor = scope.subgraph.tensors[index];
    // An input that Tensel cannot hold matters only if it is used.
    if (!used.has(index) && !isDType(tensor.type)) continue;
    const declare = (): Value => {
      const ref = scope.builder.input(name, dtypeOf(tensor.type), declaredShape(tensor));
      return { ref, grid: scope.gridOf(tensor, ref.dtype) };
    };
    scope.values.set(index, reading.attempt(declare) ?? { ref: STAND_IN });
  }
}

function outputAt(reading: Reading, scope: Scope, index: number): Pick<Port, 'ref' | 'shape'> {
  const tensor = scope.subgraph.tensors[index];
  const asDeclared = (): Ref => new NodeBuilder(scope.builder).cast(scope.valueAt(index).ref, dtypeOf(tensor.type));
  return { ref: reading.attempt(asDeclared) ?? STAND_IN, shape: declaredShape(tensor) };
}

function withQuantization(ports: readonly Port[], named: readonly NamedTensor[], { tensors }: StoredSubgraph): Port[] {
  const byName = new Map(named.map(([name, index]) => [name, scaleAndZeroPointOf(tensors[index])]));
  return ports.map((port) => ({ ...port, quantization: byName.get(port.name) }));
}

/** Reads a `.tflite` file. The graph keeps views of `bytes`: leave them unchanged. */
export async function readTflite(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  const reading = new Reading(bytes, options);
  const file = new TfliteFile(bytes);
  const entries = entriesOf(file);
  const entry = options.outputs ? entryFor(entries, options.outputs) : entries[0];
  const { subgraph, inputs, outputs } = entry;
  if (outputs.length === 0) invalidModel('the model has no outputs');
  reading.count(subgraph.ops.length, 0);
  const metadata = await metadataOf(file);

  const builder = createGraph();
  const variables = new Variables(builder, subgraph);
  const scope = new Scope({ reading, file, variables }, builder, subgraph);
  const wanted = outputs.map(([, index]) => index);
  const ops = neededOps(subgraph, wanted);
  declareInputs(reading, scope, entry, ops);
  await reading.forEach(ops, (op) => scope.add(op));
  const results = outputs.map(([name, index]) => [name, outputAt(reading, scope, index)] as const);
  const state = reading.attempt(() => variables.outputs()) ?? [];
  reading.checkSupport();

  const graph = builder.build([...results, ...state]);
  return new Graph(
    withQuantization(graph.inputs, inputs, subgraph),
    withQuantization(graph.outputs, outputs, subgraph),
    graph.nodes,
    { metadata, variables: state.map(([name]) => name) },
  );
}
