// ONNX Runtime's `Attention` has a layer's keys and values in one tensor, `[2, batch, heads, tokens, size]`. Each half
// gets a cache of its own, and the tensor that the caller sees only holds the two together.

import { BackendBuffer, dtypeFormats, formats } from '@tensel/ir/internal';
import { formatShape, invalidInput, sameShape, sizeOf, type TensorData } from '@tensel/ops/internal';
import { Graph, type GraphNode, prune, type Ref, usersIn } from '../graph.ts';
import { RunTensor, releaseAll } from '../run-tensor.ts';
import { numbersOf } from '../shapes/rules.ts';

class StackedCaches extends BackendBuffer {
  /** It shares in the ownership of both. */
  constructor(readonly halves: readonly RunTensor[]) {
    super(dtypeFormats[halves[0].dtype], 2 * sizeOf(halves[0].shape));
    for (const half of halves) half.retain();
  }

  async read(): Promise<TensorData> {
    const data = new formats[this.format].array(this.length);
    // A tensor of its own for each read, since a `RunTensor` would hold on to the copy.
    for (const [index, half] of borrowed(this.halves).entries())
      data.set((await half.read()).data as never, (index * this.length) / 2);
    return data;
  }

  protected free(): void {
    releaseAll(this.halves);
  }
}

function borrowed(tensors: readonly RunTensor[]): RunTensor[] {
  return tensors.map(({ dtype, shape, contents }) => new RunTensor(dtype, shape, contents, true));
}

export async function stackCaches([keys, values]: RunTensor[]): Promise<RunTensor[]> {
  if (!sameShape(keys.shape, values.shape))
    invalidInput(`keys ${formatShape(keys.shape)} and values ${formatShape(values.shape)} cannot be stacked`);
  return [new RunTensor(keys.dtype, [2, ...keys.shape], new StackedCaches([keys, values]))];
}

export async function unstackCaches([past]: RunTensor[]): Promise<RunTensor[]> {
  const { dtype, shape, contents } = past;
  if (contents instanceof StackedCaches) return borrowed(contents.halves);
  if (shape[0] !== 2) invalidInput(`a past of shape ${formatShape(shape)} does not hold keys and values`);
  const { data } = await past.read();
  const size = data.length / 2;
  return [0, size].map((start) => new RunTensor(dtype, shape.slice(1), data.subarray(start, start + size)));
}

export interface Unstacked {
  /** It takes the halves of each past from around it, and gives those of each present. */
  readonly graph: Graph;
  /** The nodes that go before it, and after it. */
  readonly before: readonly GraphNode[];
  readonly after: readonly GraphNode[];
}

/** Takes off the nodes that halve a past and stack a present. A graph that has none comes back as it is. */
export function unstack(graph: Graph): Unstacked {
  const makers = new Map(graph.nodes.flatMap((node) => node.outputs.map((ref) => [ref as Ref | undefined, node])));
  const madeBy = (ref: Ref | undefined, operator: string): GraphNode | undefined =>
    makers.get(ref)?.operator === operator ? makers.get(ref) : undefined;
  const sourceOf = (ref: Ref | undefined, operator: 'squeeze' | 'unsqueeze'): Ref | undefined => {
    const [source, axes] = madeBy(ref, operator)?.inputs ?? [];
    return numbersOf(axes)?.join() === '0' ? source : undefined;
  };

  const users = usersIn(graph);
  const [before, after]: GraphNode[][] = [[], []];
  const replaced = new Set<GraphNode | undefined>();
  const outputs = graph.outputs.flatMap((port) => {
    const concat = madeBy(port.ref, 'concat');
    const isOnlyGiven =
      !users.has(port.ref) && graph.outputs.every((other) => other === port || other.ref !== port.ref);
    if (concat?.attributes.axis !== 0 || concat.inputs.length !== 2 || !isOnlyGiven) return port;
    const presents = concat.inputs.map((ref) => sourceOf(ref, 'unsqueeze') as Ref);
    const pasts = presents.map((ref) => madeBy(ref, 'appendTokens')?.inputs[0] as Ref);
    const split = madeBy(sourceOf(pasts[0], 'squeeze'), 'split');
    const [past, sizes] = split?.inputs ?? [];
    const isHalved =
      split?.attributes.axis === 0 &&
      split.outputs.length === 2 &&
      pasts.every((ref, index) => sourceOf(ref, 'squeeze') === split.outputs[index]);
    if (!isHalved || sizes || past?.constant || makers.has(past)) return port;
    for (const ref of [port.ref, ...pasts]) replaced.add(makers.get(ref));
    before.push({ ...split, operator: 'unstackCaches', outputs: pasts });
    after.push({ ...concat, operator: 'stackCaches', inputs: presents });
    return presents.map((ref) => ({ ...port, ref }));
  });
  if (after.length === 0) return { graph, before, after };
  const nodes = graph.nodes.filter((node) => !replaced.has(node));
  return { graph: prune(new Graph(graph.inputs, outputs, nodes)), before, after };
}
