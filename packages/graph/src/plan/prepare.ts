// What planning needs to know of a graph whatever the sizes. It is worked out once, at load.

import { constantStorage, type Storage, Weight } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import { storedForm } from '../constant-ref.ts';
import { Graph, type Ref, subgraphsOf, usesOf, withSubgraphs } from '../graph.ts';
import type { Padding } from '../lengths/padding.ts';
import type { LoadedOperators } from '../operators/load.ts';
import { FixedConstants } from './fixed-constants.ts';
import { type TensorView, tensorView } from './lowering.ts';
import { halvesToKeepWide } from './precision.ts';

export interface PreparedGraph {
  /** Its refs hold no constants, so it keeps nothing of the model's file alive but through `weights`. */
  readonly graph: Graph;
  readonly operators: LoadedOperators;
  readonly weights: ReadonlyMap<Ref, TensorView>;
  readonly fixed: FixedConstants;
  /** For the graph and each subgraph, the index of the last node that uses each ref. Outputs outlive all nodes. */
  readonly lastUses: ReadonlyMap<Graph, ReadonlyMap<Ref, number>>;
  readonly staysWide: ReadonlySet<Ref>;
  /** Present where one plan serves sequences of several lengths. */
  readonly padding?: Padding;
}

export function weightsOf({ weights }: Pick<PreparedGraph, 'weights'>): Weight[] {
  return [...new Set(Array.from(weights.values(), ({ storage }) => storage.constant as Weight))];
}

function lastUsesIn({ nodes, outputs }: Graph): Map<Ref, number> {
  const uses = new Map<Ref, number>();
  for (const [index, node] of nodes.entries()) for (const ref of usesOf(node)) uses.set(ref, index);
  for (const { ref } of outputs) uses.set(ref, Infinity);
  return uses;
}

export function prepareGraph(source: Graph, operators: LoadedOperators): PreparedGraph {
  const weights = new Map<Ref, TensorView>();
  const standIns = new Map<Ref, Ref>();
  // Folded reshapes of one weight share its array, and so go on sharing its memory.
  const storages = new Map<TensorData, Storage>();
  const graphs: Graph[] = [];

  const standInFor = (ref: Ref): Ref => {
    const { dtype, constant } = ref;
    if (!constant) return ref;
    let standIn = standIns.get(ref);
    if (!standIn) {
      const stored = storedForm(constant);
      const data = stored.read();
      const storage = storages.get(data) ?? constantStorage(new Weight(stored.format, data));
      standIn = { dtype };
      storages.set(data, storage);
      standIns.set(ref, standIn);
      weights.set(standIn, tensorView(dtype, constant.shape, storage));
    }
    return standIn;
  };
  const detach = ({ inputs, outputs, nodes }: Graph): Graph => {
    const detached = nodes.map((node) => ({
      ...withSubgraphs(node, new Map(subgraphsOf(node).map((subgraph) => [subgraph, detach(subgraph)]))),
      inputs: node.inputs.map((ref) => ref && standInFor(ref)),
    }));
    const ports = outputs.map((port) => ({ ...port, ref: standInFor(port.ref) }));
    const graph = new Graph(inputs, ports, detached);
    graphs.push(graph);
    return graph;
  };

  const graph = detach(source);
  return {
    graph,
    operators,
    weights,
    fixed: new FixedConstants(weightsOf({ weights })),
    lastUses: new Map(graphs.map((each) => [each, lastUsesIn(each)])),
    staysWide: new Set(graphs.flatMap(halvesToKeepWide)),
  };
}
