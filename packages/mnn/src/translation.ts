// Walks the operators of a net and of its subgraphs.
import type { GraphBuilder } from '@tensel/graph';
import { describeOrigin, MAX_DEPTH, MAX_NODES } from '@tensel/graph/internal';
import { invalidModel, messageOf, TenselError, unsupported } from '@tensel/ops/internal';
import { dtypeOf, Node, type Tagged, withRank } from './node.ts';
import { withGrids } from './operators/int8.ts';
import { translators } from './operators/table.ts';
import type { TensorDescription } from './parameters.ts';
import { type Net, type OpList, type Subgraph, typeOf } from './schema.ts';
import { declaredShape, descriptionsOf, inputsOf, nameOf, neededOps, outputsOf } from './tensor-list.ts';
import type { WeightStore } from './weight-store.ts';

/** Takes the place of what a missing operator would give, so that the walk goes on and finds all that is missing. */
const STAND_IN: Tagged = { ref: { dtype: 'float32' }, layout: 'NCHW' };
const STATIC_USAGE = 2;

function declareInput(node: Node, name: string): Tagged {
  const { dims, dataType, layout } = node.parameters('Input');
  const shape = declaredShape(dims);
  const ref = node.builder.input(name, dtypeOf(dataType), shape, { resizable: true });
  return { ref: withRank(ref, shape?.length ?? Number.NaN), layout };
}

/** The operators of a static model leave it to the description of a result to give its shape. */
function asDescribed(node: Node, result: Tagged, { blob }: Partial<TensorDescription> = {}): Tagged {
  if (!blob || result.ref.constant) return result;
  return { ...result, ref: node.apply('reshape', [result.ref, blob.dims ?? []]), layout: blob.layout };
}

export class Translation {
  readonly missing = new Set<string>();
  readonly isStatic: boolean;
  readonly #subgraphs: ReadonlyMap<string, Subgraph>;
  readonly #open: Subgraph[] = [];
  #count = 0;

  constructor(
    readonly net: Net,
    readonly store: WeightStore,
  ) {
    this.isStatic = net.usage === STATIC_USAGE;
    this.#subgraphs = new Map(net.subgraphs.map((subgraph) => [subgraph.name, subgraph]));
  }

  subgraph(name: string): Subgraph {
    return this.#subgraphs.get(name) ?? invalidModel(`there is no subgraph ${JSON.stringify(name)}`);
  }

  /** Adds the operators of a subgraph to a graph, and returns all the subgraph's outputs. */
  inline(builder: GraphBuilder, subgraph: Subgraph, inputs: readonly (Tagged | undefined)[]): Tagged[] {
    if (this.#open.includes(subgraph)) invalidModel(`subgraph ${JSON.stringify(subgraph.name)} runs itself`);
    if (this.#open.length >= MAX_DEPTH) throw new TenselError('limit', `subgraphs nest more than ${MAX_DEPTH} deep`);
    const { origin } = builder;
    this.#open.push(subgraph);
    try {
      const bound = new Map(subgraph.inputs?.map((index, place) => [index, inputs[place]]));
      return this.translate(builder, subgraph, bound, subgraph.outputs ?? []);
    } finally {
      this.#open.pop();
      builder.origin = origin;
    }
  }

  /** Without `bound` tensors, the list's Input operators become the inputs of the graph. */
  translate(
    builder: GraphBuilder,
    list: OpList,
    bound: ReadonlyMap<number, Tagged | undefined> | undefined,
    outputs: readonly number[],
  ): Tagged[] {
    this.#count += list.ops.length + 1;
    if (this.#count > MAX_NODES + 1)
      throw new TenselError('limit', `the model is past the limit of ${MAX_NODES} nodes`);
    const descriptions = descriptionsOf(list);
    const tensors = new Map(bound);
    const tensorAt = (index: number): Tagged =>
      tensors.get(index) ??
      invalidModel(`tensor ${JSON.stringify(nameOf(list, index))} is read before anything gives it, as in a cycle`);

    for (const [op, needed] of neededOps(list, descriptions, outputs)) {
      const type = typeOf(op);
      if (bound && type === 'Input') continue;
      const indexes = outputsOf(op);
      const origin = { name: op.name || nameOf(list, indexes[0]), operator: type };
      builder.origin = origin;
      try {
        const inputs = inputsOf(op, descriptions).map(tensorAt);
        const node = new Node(this, builder, op, inputs, descriptions, tensors);
        const results = type === 'Input' ? [declareInput(node, nameOf(list, indexes[0]))] : this.#resultsOf(node);
        for (const [place, index] of indexes.entries()) {
          if (!needed.has(index)) continue;
          const result = results[place] ?? unsupported(`output ${place} of ${type}`);
          const description = descriptions.get(index);
          const shaped =
            this.isStatic && type !== 'Input' && type !== 'DetectionOutput'
              ? asDescribed(node, result, description)
              : result;
          tensors.set(index, { ...shaped, grid: description?.quantInfo ?? shaped.grid });
        }
      } catch (error) {
        this.#absorb(error, describeOrigin(origin));
        for (const index of indexes) tensors.set(index, STAND_IN);
      }
    }
    return outputs.map(tensorAt);
  }

  #resultsOf(node: Node): Tagged[] {
    const { op } = node;
    const type = typeOf(op);
    const extra = type === 'Extra' && op.main.Extra?.type;
    if (!Object.hasOwn(translators, type)) unsupported(extra ? `Extra (${extra})` : type);
    if (op.externalPath) unsupported('a weight file for a single operator');
    if (node.inputs.length === 0 && !op.main.Blob) invalidModel('it has no inputs');
    return withGrids(node, (inputs) =>
      [translators[type](node, ...inputs)]
        .flat()
        .map((result) => ('ref' in result ? result : { ref: result, layout: node.layout })),
    );
  }

  /** Notes what is missing, and lets any other failure through with its node named. */
  #absorb(error: unknown, label: string): void {
    if (!(error instanceof Error)) throw error;
    const { code, missing } = error instanceof TenselError ? error : { code: 'invalid-model', missing: [] };
    for (const feature of missing) this.missing.add(feature);
    // Past a missing operator the types are guesses, so a failure there says nothing of the file.
    if (this.missing.size > 0 && code !== 'limit') return;
    const cause =
      error instanceof TenselError ? messageOf(error) : `its inputs or parameters are malformed (${messageOf(error)})`;
    const message = cause.startsWith(label) ? cause : `${label}: ${cause}`;
    throw new TenselError(code === 'limit' ? code : 'invalid-model', message, { cause: error });
  }
}
