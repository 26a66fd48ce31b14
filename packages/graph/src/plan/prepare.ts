// What planning needs to know of a graph whatever the sizes. It is worked out once, at load.

import { asWeights, type Constant, constantStorage, type Storage, type Weight } from '@tensel/ir/internal';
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
  /** All that hold the elements of `weights`. */
  readonly parts: readonly Weight[];
  readonly fixed: FixedConstants;
  /** For the graph and each subgraph, the index of the last node that uses each ref. Outputs outlive all nodes. */
  readonly lastUses: ReadonlyMap<Graph, ReadonlyMap<Ref, number>>;
  readonly staysWide: ReadonlySet<Ref>;
  /** Present where one plan serves sequences of several lengths. */
  readonly padding?: Padding;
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
  const storages = new Map<TensorData | Constant, Storage>();
  const arrays = new Map<TensorData, Weight>();
  const parts: Weight[] = [];
  const graphs: Graph[] = [];

  const storageFor = (stored: Constant): Storage => {
    const key = stored.quantization ? stored : stored.read();
    let storage = storages.get(key);
    if (!storage) {
      const lasting = asWeights(stored, arrays);
      parts.push(...lasting.parts);
      storage = constantStorage(lasting.whole);
      storages.set(key, storage);
    }
    return storage;
  };
  const standInFor = (ref: Ref): Ref => {
    const { dtype, constant } = ref;
    if (!constant) return ref;
    let standIn = standIns.get(ref);
    if (!standIn) {
      standIn = { dtype };
      standIns.set(ref, standIn);
      weights.set(standIn, tensorView(dtype, constant.shape, storageFor(storedForm(constant))));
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
    parts,
    fixed: new FixedConstants(Array.from(storages.values(), ({ constant }) => constant as Constant)),
    lastUses: new Map(graphs.map((each) => [each, lastUsesIn(each)])),
    staysWide: new Set(graphs.flatMap(halvesToKeepWide)),
  };
}
