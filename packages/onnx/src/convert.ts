// Walks graphs, subgraphs and functions, and hands each node to its conversion.
import type { ReadOptions, Ref } from '@tensel/graph';
import { Reading, STAND_IN } from '@tensel/graph/internal';
import { invalidModel, quote, unsupported } from '@tensel/ops/internal';
import {
  type Attribute,
  functionKey,
  type StoredGraph,
  type StoredModel,
  type StoredNode,
  type StoredTensor,
} from './model.ts';
import { type ConversionContext, type Conversions, OnnxNode } from './node.ts';
import { nodesFor, usedNames } from './order.ts';
import type { Scope, Surroundings } from './scope.ts';
import { isSequence } from './sequence.ts';
import { packedTypeOf, readPacked, readTensor } from './tensors.ts';

const TAKES_PACKED = /(DequantizeLinear|GatherBlockQuantized)$/;
const TAKES_SEQUENCES = /^(Sequence|Optional|ConcatFromSequence|Identity|Loop)/;

function withGivenAttributes(node: StoredNode, { given }: Scope): StoredNode {
  if (!given) return node;
  const attributes = new Map<string, Attribute>();
  for (const [name, attribute] of node.attributes) {
    const value = attribute.reference ? given.get(attribute.reference) : attribute;
    if (value) attributes.set(name, value);
  }
  return { ...node, attributes };
}

export class Converter extends Reading implements ConversionContext {
  readonly files = new Map<string, Uint8Array>();
  readonly #conversions: Conversions;
  readonly #functions: StoredModel['functions'];
  /** Apart from a scope's refs, where nodes that cannot take such integers would find them. */
  readonly #widened = new Map<StoredTensor, Ref>();

  constructor(bytes: Uint8Array, options: ReadOptions, { functions }: StoredModel, conversions: Conversions) {
    super(bytes, options);
    this.#functions = functions;
    this.#conversions = conversions;
  }

  /** Integers of less than a byte are read only where `widens` says that their type does not matter. */
  find(name: string, scope: Scope, widens = false): Ref | undefined {
    if (!name || scope.refs.has(name)) return scope.refs.get(name);
    const stored = scope.initializers.get(name);
    if (!stored) {
      return scope.parent ? this.find(name, scope.parent, widens) : invalidModel(`nothing makes ${quote(name)}`);
    }
    const packedType = widens && !stored.sparse && packedTypeOf(stored);
    if (packedType) {
      const widened = this.#widened.get(stored) ?? readPacked(stored, this.files, packedType);
      this.#widened.set(stored, widened);
      return widened;
    }
    const ref = this.attempt(() => scope.builder.constant(readTensor(stored, this.files))) ?? STAND_IN;
    scope.refs.set(name, ref);
    return ref;
  }

  findOutputs(names: readonly string[], scope: Scope): Ref[] {
    return names.map((name) => this.find(name, scope) ?? invalidModel('a graph leaves out an output'));
  }

  add(node: StoredNode, scope: Scope): void {
    const { operator, outputs } = node;
    const origin = { name: node.name, operator };
    scope.builder.origin = origin;
    const results = this.attempt(() => {
      const made = this.#resultsOf(withGivenAttributes(node, scope), scope);
      const unmade = outputs.findIndex((name, index) => scope.used.has(name) && !made[index]);
      return unmade < 0 ? made : unsupported(`${operator} with output ${unmade}`);
    }, origin);
    for (const [index, name] of outputs.entries()) if (name) scope.refs.set(name, results?.[index] ?? STAND_IN);
  }

  addAll(nodes: readonly StoredNode[], scope: Scope): Promise<void> {
    return this.forEach(nodes, (node) => this.add(node, scope));
  }

  inline(graph: StoredGraph, inputs: readonly Ref[], around: Surroundings): Ref[] {
    const { initializers } = graph;
    const declared = graph.inputs.filter(({ name }, index) => index < inputs.length || !initializers.has(name));
    if (inputs.length > declared.length)
      invalidModel(`its graph takes ${declared.length} inputs, not ${inputs.length}`);
    const refs = new Map(declared.map(({ name }, index) => [name, inputs[index]]));
    const outputs = graph.outputs.map(({ name }) => name);
    const nodes = nodesFor(graph, outputs);
    const scope = { ...around, refs, initializers, used: usedNames(nodes, outputs), depth: around.depth + 1 };
    this.count(nodes.length, scope.depth);
    for (const node of nodes) this.add(node, scope);
    return this.findOutputs(outputs, scope);
  }

  #resultsOf(stored: StoredNode, scope: Scope): (Ref | undefined)[] {
    const { domain, operator, overload, attributes } = stored;
    const inputs = stored.inputs.map((name) => this.find(name, scope, TAKES_PACKED.test(operator))) as Ref[];
    if (!Object.hasOwn(this.#conversions, operator)) {
      const local = this.#functions.get(functionKey(operator, overload)) ?? unsupported(operator);
      const opsets = new Map([...scope.opsets, ...local.opsets]);
      const given = new Map([...local.defaults, ...attributes]);
      const outputs = local.graph.outputs.filter((_, index) => scope.used.has(stored.outputs[index]));
      const around = { builder: scope.builder, depth: scope.depth, opsets, given };
      const results = this.inline({ ...local.graph, outputs }, inputs, around);
      return local.graph.outputs.map((output) => results[outputs.indexOf(output)]);
    }
    if (inputs.some(isSequence) && !TAKES_SEQUENCES.test(operator)) unsupported(`${operator} with a sequence`);
    const opset = scope.opsets.get(domain) ?? (domain ? 1 : invalidModel('the file names no version for the operator'));
    const node = new OnnxNode(stored, opset, this, scope);
    const results = [this.#conversions[operator](node, inputs)].flat();
    node.checkAttributes();
    return results;
  }
}
