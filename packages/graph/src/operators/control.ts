import {
  bytesOf,
  checkShape,
  formatShape,
  invalidInput,
  invalidModel,
  sameShape,
  scalarTypes,
  sizeOf,
  type WideTensor,
  wideArrayTypes,
  wideTensor,
} from '@tensel/ops/internal';
import type { Graph, Port } from '../graph.ts';
import { type HostContext, operator } from './operator.ts';

function scalarOf({ shape, data }: WideTensor): number {
  if (data.length !== 1) invalidInput(`one value is expected, not shape ${formatShape(shape)}`);
  return Number(data[0]);
}

/** Parts that are `ragged` may differ in shape, and their elements make one vector. */
function stack(parts: readonly WideTensor[], port: Port, ragged = false): WideTensor {
  const partShape = parts[0]?.shape ?? port.shape?.map((size) => size ?? 0) ?? [];
  const shape = ragged ? [parts.reduce((sum, { data }) => sum + data.length, 0)] : [parts.length, ...partShape];
  const type = scalarTypes[port.dtype];
  checkShape(shape, bytesOf(type));
  const data = new wideArrayTypes[type](sizeOf(shape));
  let end = 0;
  for (const part of parts) {
    if (!ragged && !sameShape(part.shape, partShape)) {
      invalidInput(`turns of a loop give the shapes ${formatShape(partShape)} and ${formatShape(part.shape)}`);
    }
    data.set(part.data as never, end);
    end += part.data.length;
  }
  return { dtype: port.dtype, shape, data };
}

export interface Looping {
  body: Graph;
  /** So many of the first collected tensors are not stacked, but flattened and joined. */
  ragged?: number;
}

async function loop(
  [limit, condition, ...initial]: WideTensor[],
  { body, ragged = 0 }: Looping,
  context: HostContext,
): Promise<WideTensor[]> {
  const turns = limit ? scalarOf(limit) : Infinity;
  const collectedPorts = body.outputs.slice(1 + initial.length);
  const collected: WideTensor[][] = collectedPorts.map(() => []);
  let carried = initial;
  let goOn = condition ?? wideTensor(body.inputs[1].dtype, [], [1]);
  for (let turn = 0; turn < turns && scalarOf(goOn) !== 0; turn++) {
    const [next, ...results] = await context.runGraph(body, [
      wideTensor(body.inputs[0].dtype, [], [turn]),
      goOn,
      ...carried,
    ]);
    if (condition) goOn = next;
    carried = results.slice(0, initial.length);
    for (const [index, list] of collected.entries()) list.push(results[initial.length + index]);
  }
  return [...carried, ...collected.map((parts, index) => stack(parts, collectedPorts[index], index < ragged))];
}

async function eachSlice(
  inputs: WideTensor[],
  { body, sliced }: { body: Graph; sliced: number },
  context: HostContext,
): Promise<WideTensor[]> {
  let carried = inputs.slice(0, -sliced);
  const sequences = inputs.slice(-sliced);
  const [turns] = sequences[0].shape;
  if (turns === undefined || sequences.some(({ shape }) => shape[0] !== turns)) {
    invalidInput(`shapes ${sequences.map(({ shape }) => formatShape(shape)).join(', ')} do not share a first axis`);
  }
  const collectedPorts = body.outputs.slice(carried.length);
  const collected: WideTensor[][] = collectedPorts.map(() => []);
  for (let turn = 0; turn < turns; turn++) {
    const slices = sequences.map(({ dtype, shape, data }) => {
      const size = data.length / turns;
      return { dtype, shape: shape.slice(1), data: data.slice(turn * size, (turn + 1) * size) };
    });
    const results = await context.runGraph(body, [...carried, ...slices]);
    carried = results.slice(0, carried.length);
    for (const [index, list] of collected.entries()) list.push(results[carried.length + index]);
  }
  return [...carried, ...collected.map((parts, index) => stack(parts, collectedPorts[index]))];
}

export const controlOperators = {
  /**
   * Inputs: the carried tensors, then `sliced` tensors to walk along their first axis. The body takes the carried
   * tensors and a slice of each other one; it gives the carried tensors, and tensors to stack.
   */
  eachSlice: operator<{ body: Graph; sliced: number }>({
    required: 1,
    dtypes(inputs, { body, sliced }) {
      const results = body.outputs.map((port) => port.dtype);
      const carries = inputs.slice(0, -sliced).every((dtype, index) => dtype === results[index]);
      if (!(sliced >= 1 && carries) || inputs.join() !== body.inputs.map((port) => port.dtype).join()) {
        invalidModel(`the body does not fit the tensors (${inputs.join(', ')})`);
      }
      return results;
    },
    run: eachSlice,
  }),
  /** Inputs: the condition. The branches have no inputs of their own; they use the refs around them. */
  if: operator<{ whenTrue: Graph; whenFalse: Graph }>({
    required: 1,
    dtypes(_inputs, { whenTrue, whenFalse }) {
      const [a, b] = [whenTrue, whenFalse].map((graph) => graph.outputs.map((port) => port.dtype));
      if (a.join() !== b.join()) invalidModel(`one branch gives (${a.join(', ')}) and the other (${b.join(', ')})`);
      return a;
    },
    run: ([condition], { whenTrue, whenFalse }, context) =>
      context.runGraph(scalarOf(condition) !== 0 ? whenTrue : whenFalse, []),
  }),
  /**
   * Inputs: the most turns and the first condition, both optional, then the carried tensors. The body takes the turn,
   * the condition and the carried tensors; it gives the next condition, the carried tensors, and tensors to stack.
   * Without a first condition the body's is ignored.
   */
  loop: operator<Looping>({
    required: 0,
    dtypes([, , ...carried], { body }) {
      const results = body.outputs.slice(1).map((port) => port.dtype);
      const fits = carried.every((dtype, index) => dtype === results[index] && dtype === body.inputs[2 + index]?.dtype);
      if (!fits || body.inputs.length !== carried.length + 2 || body.outputs.length === 0) {
        invalidModel(`the body does not take and give the carried tensors (${carried.join(', ')})`);
      }
      return results;
    },
    run: loop,
  }),
};
