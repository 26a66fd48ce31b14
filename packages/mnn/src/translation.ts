// Walks the operators of a net and of its subgraphs.
import { createGraph, type GraphBuilder, type ReadOptions, type Ref } from '@tensel/graph';
import { allNodesOf, Graph, lackTensor, Reading, STAND_IN, withFacts } from '@tensel/graph/internal';
import { rootOf, type Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, quote, unsupported } from '@tensel/ops/internal';
import { metadataOf } from './metadata.ts';
import {
  declaredShape,
  type NeededOp,
  nameOf,
  neededOps,
  type Op,
  type OpList,
  opListOf,
  outputsOf,
  type StoredSubgraph,
  unreadTensors,
} from './net.ts';
import { Node, type Scope, type Split, type TaggedRef, type TranslationContext } from './node.ts';
import { withGrids } from './operators/int8.ts';
import { translators } from './operators/table.ts';
import { withRank } from './ranks.ts';
import { Blob, Description, Extra, Input, Net, Operator, Subgraph, Tag } from './slots.ts';
import { DataType, dtypeOf, layoutIn } from './types.ts';
import { needsWeightFile, WeightStore } from './weight-store.ts';

const STATIC_USAGE = 2;
const ONNX_SOURCE = 3;

function subgraphOf(table: Table): StoredSubgraph {
  return {
    ...opListOf(table.tables(Subgraph.ops), table.strings(Subgraph.tensorNames), table.tables(Subgraph.descriptions)),
    name: table.string(Subgraph.name),
    inputs: table.ints(Subgraph.inputs) ?? [],
    outputs: table.ints(Subgraph.outputs) ?? [],
  };
}

function tensorAt({ list, tensors }: Scope, index: number): TaggedRef {
  return (
    tensors.get(index) ??
    invalidModel(`tensor ${quote(nameOf(list, index))} is read before anything gives it, as in a cycle`)
  );
}

function declareInput(node: Node, name: string): TaggedRef {
  const input = node.parameters(Tag.Input);
  const shape = declaredShape(input.ints(Input.dims));
  const ref = node.builder.input(name, dtypeOf(input.int(Input.dataType, DataType.float)), shape, { resizable: true });
  return { ref: withRank(ref, shape?.length ?? Number.NaN), layout: layoutIn(input, Input.layout, 'NC4HW4') };
}

function resultsOf(node: Node): TaggedRef[] {
  const { type, table } = node.op;
  const extra = type === 'Extra' && node.optional(Tag.Extra)?.string(Extra.type);
  if (!Object.hasOwn(translators, type)) unsupported(extra ? `Extra (${extra})` : type);
  if (table.string(Operator.externalPath)) unsupported('a weight file for a single operator');
  if (node.inputs.length === 0 && !node.optional(Tag.Blob)) invalidModel('it has no inputs');
  return withGrids(node, translators[type]);
}

/** The operators of a static model leave it to the description of a result to give its shape. */
function asDescribed(node: Node, result: TaggedRef, blob: Table | undefined): TaggedRef {
  if (!blob || result.ref.constant || ['Input', 'DetectionOutput'].includes(node.op.type)) return result;
  return { ...result, ref: node.reshape(result.ref, blob.ints(Blob.dims) ?? []), layout: layoutIn(blob, Blob.layout) };
}

const ON_PLANES = /^(conv|convTranspose|convTransposeTo|clampedPool)$/;

/** MNN takes an input of any rank. Only an image for convolutions or pools must keep its four axes. */
function withFreeRanks(graph: Graph): Graph {
  const hasPlanes = allNodesOf(graph).some(({ operator }) => ON_PLANES.test(operator));
  const inputs = graph.inputs.map((port) => ({ ...port, takesAnyRank: !(hasPlanes && port.shape?.length === 4) }));
  return new Graph(inputs, graph.outputs, graph.nodes);
}

export class Translation extends Reading implements TranslationContext {
  readonly list: OpList;
  readonly subgraphs: ReadonlyMap<string, StoredSubgraph>;
  store = new WeightStore();
  readonly isStatic: boolean;
  readonly isFromOnnx: boolean;
  readonly splits = new Map<Ref, Split>();
  readonly #net: Table;
  readonly #open: StoredSubgraph[] = [];

  constructor(bytes: Uint8Array, options: ReadOptions) {
    super(bytes, options);
    const net = rootOf(bytes);
    // The converter puts this at the end of the file, where it shows one that is cut short.
    net.string(Net.bizCode);
    this.#net = net;
    this.list = opListOf(net.tables(Net.ops), net.strings(Net.tensorNames), net.tables(Net.descriptions));
    this.subgraphs = new Map(
      net.tables(Net.subgraphs).map((table) => [table.string(Subgraph.name), subgraphOf(table)]),
    );
    this.isStatic = net.byte(Net.usage) === STATIC_USAGE;
    this.isFromOnnx = net.byte(Net.source) === ONNX_SOURCE;
  }

  outputIndexes(wanted?: readonly string[]): number[] {
    const { list } = this;
    const indexes = new Map(list.ops.flatMap((op) => op.outputs).map((index) => [nameOf(list, index), index]));
    if (wanted) return wanted.map((name) => indexes.get(name) ?? lackTensor(name));
    // Converters have also listed names that no tensor bears.
    const declared = this.#net.strings(Net.outputNames).flatMap((name) => indexes.get(name) ?? []);
    return declared.length > 0 ? declared : unreadTensors(list);
  }

  async toGraph(wanted?: readonly string[]): Promise<Graph> {
    const { list } = this;
    if (list.ops.length === 0) invalidModel('the file holds no MNN operators');
    this.count(list.ops.length, 0);
    const outputs = [...new Set(this.outputIndexes(wanted))];
    if (outputs.length === 0) invalidModel('the model has no outputs: every tensor feeds another, as in a cycle');
    const scope: Scope = { builder: createGraph(), list, tensors: new Map() };
    const needed = neededOps(list, outputs);
    if (this.#needWeightFile(needed.map(([op]) => op)))
      this.store = new WeightStore(await this.readExternal(undefined));
    await this.forEach(needed, (op) => this.#add(op, scope));
    this.checkSupport();
    const graph = scope.builder.build(
      outputs.map((index) => [nameOf(list, index), tensorAt(scope, index).ref] as const),
    );
    return withFacts(withFreeRanks(graph), { metadata: metadataOf(this.#net) });
  }

  subgraph(name: string): StoredSubgraph {
    return this.subgraphs.get(name) ?? invalidModel(`there is no subgraph ${quote(name)}`);
  }

  inline(builder: GraphBuilder, list: StoredSubgraph, inputs: readonly (TaggedRef | undefined)[]): TaggedRef[] {
    if (this.#open.includes(list)) invalidModel(`subgraph ${quote(list.name)} runs itself`);
    const { origin } = builder;
    try {
      this.count(list.ops.length + 1, this.#open.push(list));
      const scope = { builder, list, tensors: new Map(list.inputs.map((index, place) => [index, inputs[place]])) };
      for (const needed of neededOps(list, list.outputs)) if (needed[0].type !== 'Input') this.#add(needed, scope);
      return list.outputs.map((index) => tensorAt(scope, index));
    } finally {
      this.#open.pop();
      builder.origin = origin;
    }
  }

  /** A model, or a part of one, that keeps nothing in the `.weight` file is never asked for it. */
  #needWeightFile(ops: readonly Op[]): boolean {
    const runsSubgraphs = ops.some(({ type }) => type === 'If' || type === 'While');
    const inner = runsSubgraphs ? [...this.subgraphs.values()].flatMap((subgraph) => subgraph.ops) : [];
    return ops.some(needsWeightFile) || inner.some(needsWeightFile);
  }

  #add([op, needed]: NeededOp, scope: Scope): void {
    const { builder, list, tensors } = scope;
    const indexes = outputsOf(op);
    const firstName = nameOf(list, indexes[0]);
    builder.origin = { name: op.table.string(Operator.name) || firstName, operator: op.type };
    const isRead = this.attempt(() => {
      const inputs = op.inputs.map((index) => tensorAt(scope, index));
      const node = new Node(this, scope, op, inputs);
      const results = op.type === 'Input' ? [declareInput(node, firstName)] : resultsOf(node);
      for (const [place, index] of indexes.entries()) {
        if (!needed.has(index)) continue;
        const result = results[place] ?? unsupported(`output ${place} of ${op.type}`);
        const description = list.descriptions.get(index);
        const shaped = this.isStatic ? asDescribed(node, result, description?.table(Description.blob)) : result;
        tensors.set(index, { ...shaped, grid: description?.table(Description.grid) ?? shaped.grid });
      }
      return true;
    }, builder.origin);
    if (!isRead) for (const index of indexes) tensors.set(index, { ref: STAND_IN, layout: 'NCHW' });
  }
}
