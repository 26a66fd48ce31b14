// The parts of an ONNX file that running it takes. The numbers are those of the format's fields.
import type { ReadOptions } from '@tensel/graph';
import { Reading } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import { Message } from './protobuf.ts';

export type Opsets = ReadonlyMap<string, number>;

export interface StoredTensor {
  readonly name: string;
  /** The tensor or, of a sparse one, its values. */
  readonly message: Message;
  readonly sparse?: Message;
  /** The keys `location`, `offset` and `length`, where the bytes lie in another file. */
  readonly external?: ReadonlyMap<string, string>;
}

export interface Attribute {
  readonly message: Message;
  /** In a function's body: the attribute of the call that this one stands for. */
  readonly reference: string;
  readonly tensor?: StoredTensor;
  readonly graph?: StoredGraph;
}

export interface StoredNode {
  readonly name: string;
  readonly domain: string;
  /** With its domain, unless that is ONNX's own. */
  readonly operator: string;
  readonly overload: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: ReadonlyMap<string, Attribute>;
}

export interface Declaration {
  readonly name: string;
  /** Absent for whatever is no tensor. */
  readonly elementType?: number;
  readonly shape: (number | null)[] | null;
  /** The names of the sizes. */
  readonly axes?: readonly (string | null)[];
  readonly isOptional?: boolean;
}

export interface StoredGraph {
  readonly nodes: readonly StoredNode[];
  readonly initializers: ReadonlyMap<string, StoredTensor>;
  readonly inputs: readonly Declaration[];
  readonly outputs: readonly Declaration[];
}

export interface StoredFunction {
  readonly graph: StoredGraph;
  readonly defaults: ReadonlyMap<string, Attribute>;
  readonly opsets: Opsets;
}

export interface StoredModel {
  readonly graph: StoredGraph;
  readonly opsets: Opsets;
  readonly functions: ReadonlyMap<string, StoredFunction>;
  readonly externalTensors: readonly StoredTensor[];
  readonly metadata: Record<string, string>;
  /** The weights for which a run may give other values. Where there are any, the bytes are left as they were. */
  readonly overridable: readonly Declaration[];
}

export const functionKey = (operator: string, overload: string): string => `${operator}:${overload}`;

const plainDomain = (domain: string): string => (domain === 'ai.onnx' ? '' : domain);
const qualified = (domain: string, name: string): string => (plainDomain(domain) ? `${domain}.${name}` : name);

function opsetsOf(imports: Message[]): Opsets {
  return new Map(imports.map((entry) => [plainDomain(entry.string(1)), entry.integer(2) ?? 1]));
}

function declarationOf(message: Message): Declaration {
  const inOptional = message.message(2)?.message(9)?.message(1);
  const type = (inOptional ?? message.message(2))?.message(1);
  // Exporters write an open size as a name, as nothing, or as -1.
  const sizes = type?.message(2)?.messages(1);
  const shape = sizes?.map((size) => size.integer(1) ?? -1).map((size) => (size < 0 ? null : size)) ?? null;
  return {
    name: message.string(1),
    elementType: type?.integer(1),
    shape,
    axes: sizes?.map((size) => size.string(2) || null),
    isOptional: inOptional !== undefined,
  };
}

class Parser extends Reading {
  readonly externalTensors: StoredTensor[] = [];
  alignsWeights = this.options.ownsBytes;

  tensor(message: Message, sparse?: Message): StoredTensor {
    if (this.alignsWeights) for (const field of [4, 9]) message.align(field);
    const name = message.string(8);
    if (message.integer(14) !== 1) return { name, message, sparse };
    const external = new Map(message.messages(13).map((entry) => [entry.string(1), entry.string(2)]));
    const tensor = { name, message, sparse, external };
    this.externalTensors.push(tensor);
    return tensor;
  }

  sparseTensor(message: Message): StoredTensor {
    return this.tensor(message.message(1) ?? invalidModel('a sparse tensor has no values'), message);
  }

  attributes(messages: Message[], depth: number): Map<string, Attribute> {
    return new Map(
      messages.map((message) => {
        const dense = message.message(5);
        const sparse = message.message(22);
        const body = message.message(6);
        const graph = body && this.subgraph(body, depth + 1);
        const tensor = dense ? this.tensor(dense) : sparse && this.sparseTensor(sparse);
        return [message.string(1), { message, reference: message.string(21), tensor, graph }];
      }),
    );
  }

  node(message: Message, depth: number): StoredNode {
    const domain = plainDomain(message.string(7));
    const outputs = message.strings(2);
    return {
      name: message.string(3) || (outputs.find(Boolean) ?? ''),
      domain,
      operator: qualified(domain, message.string(4)),
      overload: message.string(8),
      inputs: message.strings(1),
      outputs,
      attributes: this.attributes(message.messages(5), depth),
    };
  }

  nodes(messages: Message[], depth: number): StoredNode[] {
    this.count(messages.length, depth);
    return messages.map((message) => this.node(message, depth));
  }

  subgraph(message: Message, depth: number): StoredGraph {
    const nodes = this.nodes(message.messages(1), depth);
    return this.graph(
      message,
      nodes,
      message.messages(5).map((tensor) => this.tensor(tensor)),
    );
  }

  graph(message: Message, nodes: readonly StoredNode[], denseTensors: readonly StoredTensor[]): StoredGraph {
    const tensors = [...denseTensors, ...message.messages(15).map((tensor) => this.sparseTensor(tensor))];
    return {
      nodes,
      initializers: new Map(tensors.map((tensor) => [tensor.name, tensor])),
      inputs: message.messages(11).map(declarationOf),
      outputs: message.messages(12).map(declarationOf),
    };
  }

  function(message: Message): [string, StoredFunction] {
    const [inputs, outputs] = [4, 5].map((field) => message.strings(field).map((name) => ({ name, shape: null })));
    const graph = { nodes: this.nodes(message.messages(7), 1), initializers: new Map(), inputs, outputs };
    return [
      functionKey(qualified(message.string(10), message.string(1)), message.string(13)),
      { graph, defaults: this.attributes(message.messages(11), 1), opsets: opsetsOf(message.messages(9)) },
    ];
  }
}

/** Before this version of the format, every weight had to be listed as an input, and none could be given. */
const FIRST_VERSION_WITH_OVERRIDES = 4;
/** A model with such weights keeps its files, to read them again. */
export const LARGEST_OVERRIDABLE_BYTES = 2 ** 26;

function overridableIn(model: Message, graph: Message, initializers: readonly Message[]): Declaration[] {
  if ((model.integer(1) ?? 0) < FIRST_VERSION_WITH_OVERRIDES) return [];
  const weights = new Set(initializers.map((tensor) => tensor.string(8)));
  return graph
    .messages(11)
    .map(declarationOf)
    .filter(({ name }) => weights.has(name));
}

export async function parseModel(bytes: Uint8Array, options: ReadOptions): Promise<StoredModel> {
  const parser = new Parser(bytes, options);
  const message = new Message(bytes);
  const main = message.message(7) ?? invalidModel('the ONNX file holds no graph');
  const initializers = main.messages(5);
  const overridable = bytes.length > LARGEST_OVERRIDABLE_BYTES ? [] : overridableIn(message, main, initializers);
  parser.alignsWeights &&= overridable.length === 0;
  const stored = main.messages(1);
  const nodes: StoredNode[] = [];
  parser.count(stored.length, 0);
  await parser.forEach(stored, (node) => nodes.push(parser.node(node, 0)));
  // Aligning the weights moves nearly all of the file.
  const tensors: StoredTensor[] = [];
  await parser.forEach(initializers, (tensor) => tensors.push(parser.tensor(tensor)));
  const graph = parser.graph(main, nodes, tensors);
  const opsets = opsetsOf(message.messages(8));
  if (opsets.size === 0) invalidModel('the ONNX file names no operator set; it may be cut short');
  const functions = new Map(message.messages(25).map((each) => parser.function(each)));
  const metadata = Object.fromEntries(message.messages(14).map((entry) => [entry.string(1), entry.string(2)]));
  return { graph, opsets, functions, externalTensors: parser.externalTensors, metadata, overridable };
}
