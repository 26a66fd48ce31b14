// Reads the files that scikit-learn, XGBoost and LightGBM are exported to. It is imported only for one of those.
import { createGraph, type ReadOptions, type Ref } from '@tensel/graph';
import { isPauseDue, pause } from '@tensel/ir/internal';
import { unsupported } from '@tensel/ops/internal';
import { Converter } from '../../convert.ts';
import type { StoredGraph, StoredModel, StoredNode } from '../../model.ts';
import { type Conversions, OnnxNode } from '../../node.ts';
import type { Scope, Surroundings } from '../../scope.ts';
import { type Ensemble, isEnsemble, readEnsemble } from './ensembles.ts';
import { keepingLabels, labelsOf, readText } from './labels.ts';
import { finish } from './lists.ts';
import { classicalConversions } from './table.ts';

type Ensembles = Map<StoredNode, Ensemble>;

function conversionsWith(others: Conversions, ensembles: Ensembles): Conversions {
  const own = classicalConversions((node) => {
    // Reading has checked them.
    for (const name of node.stored.attributes.keys()) node.attribute(name);
    return ensembles.get(node.stored) ?? finish(readEnsemble(apart(node.stored, node.converter)));
  });
  const named = Object.entries(own).map(([name, conversion]) => [`ai.onnx.ml.${name}`, conversion] as const);
  const all = [...Object.entries(others), ...named];
  return Object.fromEntries(all.map(([name, conversion]) => [name, keepingLabels(conversion)]));
}

/** A node that serves only to read attributes. */
const apart = (stored: StoredNode, converter: OnnxNode['converter']): OnnxNode =>
  new OnnxNode(stored, 1, converter, { builder: createGraph() } as Scope);

export class ClassicalConverter extends Converter {
  readonly #ensembles: Ensembles;

  constructor(bytes: Uint8Array, options: ReadOptions, model: StoredModel, others: Conversions) {
    const ensembles: Ensembles = new Map();
    super(bytes, options, model, conversionsWith(others, ensembles));
    this.#ensembles = ensembles;
  }

  /** A conversion cannot pause, so the trees are read before it. */
  override async addAll(nodes: readonly StoredNode[], scope: Scope): Promise<void> {
    const { signal } = this.options;
    for (const node of nodes.filter(isEnsemble)) {
      const work = readEnsemble(apart(node, this));
      const advance = (): IteratorResult<void, Ensemble> | undefined => this.attempt(() => work.next(), node);
      let progress = advance();
      for (; progress && !progress.done; progress = advance()) if (signal && isPauseDue()) await pause(signal);
      if (progress) this.#ensembles.set(node, progress.value);
    }
    await super.addAll(nodes, scope);
  }

  override find(name: string, scope: Scope, widens?: boolean): Ref | undefined {
    const stored = scope.refs.has(name) ? undefined : scope.initializers.get(name);
    const text = stored && readText(stored, scope.builder);
    if (text) scope.refs.set(name, text);
    return super.find(name, scope, widens);
  }

  /** A branch or a loop would hand on indices without their labels. */
  override inline(graph: StoredGraph, inputs: readonly Ref[], around: Surroundings): Ref[] {
    const outputs = super.inline(graph, inputs, around);
    return around.parent && outputs.some(labelsOf) ? unsupported('a subgraph that gives text or maps') : outputs;
  }
}
