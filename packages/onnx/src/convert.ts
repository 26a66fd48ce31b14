// Walks graphs, subgraphs and functions, and hands each node to its conversion.
import type { GraphBuilder, Ref } from '@tensel/graph';
import { describeOrigin } from '@tensel/graph/internal';
import { invalidModel, messageOf, TenselError, unsupported } from '@tensel/ops/internal';
import {
  type Attribute,
  checkLimits,
  functionKey,
  type Opsets,
  type StoredGraph,
  type StoredModel,
  type StoredNode,
  type StoredTensor,
} from './model.ts';
import { OnnxNode } from './node.ts';
import { isSequence, sequenceConversions } from './operators/sequences.ts';
import { conversions } from './operators/table.ts';
import { nodesFor } from './order.ts';
import { type ExternalFiles, packedTypeOf, readPacked, readTensor } from './tensors.ts';

export interface Scope {
  readonly builder: GraphBuilder;
  readonly refs: Map<string, Ref | undefined>;
  readonly initializers: ReadonlyMap<string, StoredTensor>;
  readonly opsets: Opsets;
  readonly depth: number;
  readonly parent?: Scope;
  /** Within a function: the attributes of its call. */
  readonly given?: ReadonlyMap<string, Attribute>;
}

/** Stands for what could not be converted, so that the walk goes on and finds all else that is missing. */
export const PLACEHOLDER: Ref = { dtype: 'float32' };

function withGivenAttributes(node: StoredNode, { given }: Scope): StoredNode {
  if (!given) return node;
  const attributes = new Map<string, Attribute>();
  for (const [name, attribute] of node.attributes) {
    const value = attribute.reference ? given.get(attribute.reference) : attribute;
    if (value) attributes.set(name, value);
  }
  return { ...node, attributes };
}

export class Converter {
  readonly missing = new Set<string>();
  #nodeCount = 0;

  constructor(
    private readonly model: StoredModel,
    private readonly files: ExternalFiles,
  ) {}

  /** Notes what is unsupported. Other faults after that may stem from a placeholder, and are passed over. */
  attempt<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      const { code, missing = [] } = error as Partial<TenselError>;
      for (const feature of missing) this.missing.add(feature);
      if (this.missing.size === 0 || code === 'limit') throw error;
      return undefined;
    }
  }

  /** Integers of less than a byte are read only where `widens` says that their type does not matter. */
  find(name: string, scope: Scope, widens = false): Ref | undefined {
    if (!name || scope.refs.has(name)) return scope.refs.get(name);
    const stored = scope.initializers.get(name);
    if (!stored) {
      return scope.parent
        ? this.find(name, scope.parent, widens)
        : invalidModel(`nothing makes ${JSON.stringify(name)}`);
    }
    const packedType = widens && !stored.sparse && packedTypeOf(stored);
    if (packedType) return scope.builder.constant(readPacked(stored, this.files, packedType));
    const ref = this.attempt(() => scope.builder.constant(readTensor(stored, this.files))) ?? PLACEHOLDER;
    scope.refs.set(name, ref);
    return ref;
  }

  convert(nodes: readonly StoredNode[], outputs: readonly string[], scope: Scope): Ref[] {
    this.#nodeCount += nodes.length;
    checkLimits(this.#nodeCount, scope.depth);
    for (const node of nodes) {
      const results = this.attempt(() => this.#convertNode(withGivenAttributes(node, scope), scope));
      for (const [index, name] of node.outputs.entries())
        if (name) scope.refs.set(name, results?.[index] ?? PLACEHOLDER);
    }
    const results = outputs.map((name) => this.find(name, scope) ?? invalidModel('a graph leaves out an output'));
    if (!scope.given && !scope.parent && results.some(isSequence)) this.missing.add('an output that is a sequence');
    return results;
  }

  #inline(graph: StoredGraph, inputs: readonly Ref[], around: Omit<Scope, 'refs' | 'initializers'>): Ref[] {
    const { initializers } = graph;
    const declared = graph.inputs.filter(({ name }, index) => index < inputs.length || !initializers.has(name));
    if (inputs.length > declared.length)
      invalidModel(`its graph takes ${declared.length} inputs, not ${inputs.length}`);
    const refs = new Map(declared.map(({ name }, index) => [name, inputs[index]]));
    const outputs = graph.outputs.map(({ name }) => name);
    return this.convert(nodesFor(graph, outputs), outputs, { ...around, refs, initializers, depth: around.depth + 1 });
  }

  #convertNode(stored: StoredNode, scope: Scope): (Ref | undefined)[] {
    const origin = { name: stored.name, operator: stored.operator };
    try {
      const widens = stored.operator.endsWith('DequantizeLinear');
      const inputs = stored.inputs.map((name) => this.find(name, scope, widens)) as Ref[];
      scope.builder.origin = origin;
      const results = this.#resultsOf(stored, inputs, scope);
      const unmade = stored.outputs.findIndex((name, index) => name && !results[index]);
      return unmade < 0 ? results : unsupported(`${stored.operator} with output ${unmade}`);
    } catch (error) {
      const { code = 'invalid-model', missing } = error instanceof TenselError ? error : ({} as Partial<TenselError>);
      const cause = error instanceof TypeError ? 'its inputs do not fit the operator' : messageOf(error);
      const message = cause.startsWith('node ') ? cause : `${describeOrigin(origin)}: ${cause}`;
      throw new TenselError(code === 'invalid-input' ? 'invalid-model' : code, message, { cause: error, missing });
    }
  }

  #resultsOf(stored: StoredNode, inputs: Ref[], scope: Scope): (Ref | undefined)[] {
    const { domain, operator, overload, attributes } = stored;
    const { builder, depth } = scope;
    if (!Object.hasOwn(conversions, operator)) {
      const local = this.model.functions.get(functionKey(operator, overload)) ?? unsupported(operator);
      const opsets = new Map([...scope.opsets, ...local.opsets]);
      const given = new Map([...local.defaults, ...attributes]);
      return this.#inline(local.graph, inputs, { builder, depth, opsets, given });
    }
    const takesSequences =
      Object.hasOwn(sequenceConversions, operator) || operator === 'Identity' || operator === 'Loop';
    if (!takesSequences && inputs.some(isSequence)) unsupported(`${operator} with a sequence`);
    const opset = scope.opsets.get(domain) ?? (domain ? 1 : invalidModel('the file names no version for the operator'));
    const node = new OnnxNode(stored, opset, {
      builder,
      readTensor: (tensor) => readTensor(tensor, this.files),
      inline: (graph, inner, refs) => this.#inline(graph, refs, { ...scope, builder: inner, parent: scope }),
    });
    const results = [conversions[operator](node, inputs)].flat();
    node.checkAttributes();
    return results;
  }
}
