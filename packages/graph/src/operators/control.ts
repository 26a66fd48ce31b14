import {
  arrayTypes,
  bytesOf,
  checkShape,
  type DType,
  formatShape,
  invalidInput,
  invalidModel,
  narrow,
  sameShape,
  scalarTypes,
  sizeOf,
  type Tensor,
  widen,
  wideTensor,
} from '@tensel/ops/internal';
import { type Graph, type GraphNode, type Port, type Ref, subgraphsOf } from '../graph.ts';
import { RunTensor } from '../run-tensor.ts';
import { type Fields, integer, optional, subgraph } from './attributes.ts';
import { operator, type RunGraph } from './operator.ts';

async function scalarOf(tensor: RunTensor, signal?: AbortSignal): Promise<number> {
  if (sizeOf(tensor.shape) !== 1) invalidInput(`one value is expected, not shape ${formatShape(tensor.shape)}`);
  return Number(widen(await tensor.read(signal)).data[0]);
}

function scalar(dtype: DType, value: number): RunTensor {
  return RunTensor.of(narrow(wideTensor(dtype, [], [value])));
}

/** Parts that are `ragged` may differ in shape, and their elements make one vector. */
function stack(parts: readonly Tensor[], { dtype, shape: declared }: Port, ragged = false): RunTensor {
  const partShape = parts[0]?.shape ?? declared?.map((size) => size ?? 0) ?? [];
  const shape = ragged ? [parts.reduce((sum, { data }) => sum + data.length, 0)] : [parts.length, ...partShape];
  checkShape(shape, bytesOf(scalarTypes[dtype]));
  const data = new arrayTypes[dtype](sizeOf(shape));
  let end = 0;
  for (const part of parts) {
    if (!ragged && !sameShape(part.shape, partShape)) {
      invalidInput(`iterations of a loop give the shapes ${formatShape(partShape)} and ${formatShape(part.shape)}`);
    }
    data.set(part.data as never, end);
    end += part.data.length;
  }
  return RunTensor.of({ dtype, shape, data });
}

/** Adds an iteration's last results to the lists, one to each. */
async function collect(lists: readonly Tensor[][], results: readonly RunTensor[], signal?: AbortSignal): Promise<void> {
  for (const [index, list] of lists.entries())
    list.push(await results[results.length - lists.length + index].read(signal));
}

/** A carried counter that started as a constant would otherwise give each iteration a plan of its own. */
const variables = (carried: readonly RunTensor[]): RunTensor[] => carried.map((tensor) => tensor.asVariable());

const loopingRules = {
  body: subgraph,
  /** So many of the first collected tensors are not stacked, but flattened and joined. */
  ragged: optional(integer),
};
export type Looping = Fields<typeof loopingRules>;

function isRead(ref: Ref, graph: Graph): boolean {
  const reads = (node: GraphNode): boolean =>
    node.inputs.includes(ref) || subgraphsOf(node).some((inner) => isRead(ref, inner));
  return graph.outputs.some((port) => port.ref === ref) || graph.nodes.some(reads);
}

async function loop(
  [limit, condition, ...initial]: RunTensor[],
  { body, ragged = 0 }: Looping,
  runGraph: RunGraph,
  signal?: AbortSignal,
): Promise<RunTensor[]> {
  const count = limit ? await scalarOf(limit, signal) : Infinity;
  const collectedPorts = body.outputs.slice(1 + initial.length);
  const collected: Tensor[][] = collectedPorts.map(() => []);
  let carried = initial;
  let goOn = condition ?? scalar(body.inputs[1].dtype, 1);
  let checked: RunTensor | undefined;
  const counter = body.inputs[0];
  const readsCounter = isRead(counter.ref, body);
  const unread = scalar(counter.dtype, 0);
  for (let iteration = 0; iteration < count; iteration++) {
    // Most bodies hand the condition on as it is.
    if (goOn !== checked && (await scalarOf(goOn, signal)) === 0) break;
    checked = goOn.asVariable();
    const given = [readsCounter ? scalar(counter.dtype, iteration) : unread, checked];
    for (const tensor of carried) given.push(tensor.asVariable());
    const results = await runGraph(body, given);
    goOn = condition ? results[0] : checked;
    carried = results.slice(1, 1 + initial.length);
    if (collected.length > 0) await collect(collected, results, signal);
  }
  return [...carried, ...collected.map((parts, index) => stack(parts, collectedPorts[index], index < ragged))];
}

async function eachSlice(
  inputs: RunTensor[],
  { body, sliced }: { body: Graph; sliced: number },
  runGraph: RunGraph,
  signal?: AbortSignal,
): Promise<RunTensor[]> {
  let carried = inputs.slice(0, -sliced);
  const sequences = await Promise.all(inputs.slice(-sliced).map((tensor) => tensor.read(signal)));
  const [count] = sequences[0].shape;
  if (count === undefined || sequences.some(({ shape }) => shape[0] !== count)) {
    invalidInput(`shapes ${sequences.map(({ shape }) => formatShape(shape)).join(', ')} do not share a first axis`);
  }
  const collectedPorts = body.outputs.slice(carried.length);
  const collected: Tensor[][] = collectedPorts.map(() => []);
  for (let iteration = 0; iteration < count; iteration++) {
    const slices = sequences.map(({ dtype, shape, data }) => {
      const size = data.length / count;
      return RunTensor.of({ dtype, shape: shape.slice(1), data: data.slice(iteration * size, (iteration + 1) * size) });
    });
    const results = await runGraph(body, [...variables(carried), ...slices]);
    carried = results.slice(0, carried.length);
    await collect(collected, results, signal);
  }
  return [...carried, ...collected.map((parts, index) => stack(parts, collectedPorts[index]))];
}

export const controlOperators = {
  /**
   * Inputs: the carried tensors, then `sliced` tensors to walk along their first axis. The body takes the carried
   * tensors and a slice of each other one; it gives the carried tensors, and tensors to stack.
   */
  eachSlice: operator({
    required: 1,
    attributes: { body: subgraph, sliced: integer },
    dtypes(inputs, { body, sliced }) {
      const results = body.outputs.map((port) => port.dtype);
      const carries = inputs.slice(0, -sliced).every((dtype, index) => dtype === results[index]);
      if (!(sliced >= 1 && carries) || inputs.join() !== body.inputs.map((port) => port.dtype).join()) {
        invalidModel(`the body does not fit the tensors (${inputs.join(', ')})`);
      }
      return results;
    },
    control: eachSlice,
  }),
  /** Inputs: the condition. The branches have no inputs of their own; they use the refs around them. */
  if: operator({
    required: 1,
    attributes: { whenTrue: subgraph, whenFalse: subgraph },
    dtypes(_inputs, { whenTrue, whenFalse }) {
      const [a, b] = [whenTrue, whenFalse].map((graph) => graph.outputs.map((port) => port.dtype));
      if (a.join() !== b.join()) invalidModel(`one branch gives (${a.join(', ')}) and the other (${b.join(', ')})`);
      return a;
    },
    control: async ([condition], { whenTrue, whenFalse }, runGraph, signal) =>
      runGraph((await scalarOf(condition, signal)) !== 0 ? whenTrue : whenFalse, []),
  }),
  /**
   * Inputs: the most iterations and the first condition, both optional, then the carried tensors. The body takes the
   * iteration's number, the condition and the carried tensors; it gives the next condition, the carried tensors, and tensors to stack.
   * Without a first condition the body's is ignored.
   */
  loop: operator({
    required: 0,
    attributes: loopingRules,
    dtypes([, , ...carried], { body }) {
      const results = body.outputs.slice(1).map((port) => port.dtype);
      const fits = carried.every((dtype, index) => dtype === results[index] && dtype === body.inputs[2 + index]?.dtype);
      if (!fits || body.inputs.length !== carried.length + 2 || body.outputs.length === 0) {
        invalidModel(`the body does not take and give the carried tensors (${carried.join(', ')})`);
      }
      return results;
    },
    control: loop,
  }),
};
