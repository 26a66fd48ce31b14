// What planning knows of a graph's nodes whatever the sizes, and what it keeps of them from one plan to the next.
import { createView, sameLayout, type View } from '@tensel/ops/internal';
import { type Graph, type GraphNode, type Ref, usesOf } from '../graph.ts';
import { attachActivations } from '../passes/attach-activations.ts';
import { isHostNode, lowerNode } from './lower-node.ts';
import type { Lowering, Value } from './lowering.ts';
import type { AnyStep } from './plan.ts';

interface Lowered {
  readonly inputs: readonly (Value | undefined)[];
  readonly steps: readonly AnyStep[];
  readonly results: readonly Value[];
}

/** Where planning finds the value of a ref. */
export interface Cell {
  readonly ref: Ref;
  /** The index of the node that makes it: -1 for a ref from outside, and Infinity for a constant. */
  readonly maker: number;
  /** The index of the last node that needs it. */
  lastUse: number;
  /** A constant's, or else in the stage that is being planned, if that has made it. */
  value: Value | undefined;
}

export interface RouteNode extends GraphNode {
  readonly isOnHost: boolean;
  /** For its inputs, and last for its activation's residual. */
  readonly sources: readonly (Cell | undefined)[];
  readonly targets: readonly Cell[];
  /** How it was last lowered, where its values were small. */
  last: Lowered | undefined;
  /** Its last result, where a reduction wrote that. */
  reduced: Value | undefined;
}

export type Route = readonly RouteNode[];

export function routeThrough(graph: Graph): Route {
  const cells = new Map<Ref, Cell>();
  const cellOf = (ref: Ref, lastUse: number, maker = ref.constant ? Infinity : -1): Cell => {
    const cell = cells.get(ref) ?? { ref, maker, lastUse, value: undefined };
    cell.lastUse = lastUse;
    cells.set(ref, cell);
    return cell;
  };
  const route = attachActivations(graph).map((node, index): RouteNode => {
    const { operator, inputs, outputs, attributes, origin, activation } = node;
    for (const ref of usesOf(node)) cellOf(ref, index);
    // All come from this one literal, for the reason that views do.
    return {
      operator,
      inputs,
      outputs,
      attributes,
      origin,
      activation,
      isOnHost: isHostNode(node),
      sources: inputs.concat(activation?.residual ?? []).map((ref) => ref && cellOf(ref, index)),
      targets: outputs.map((ref) => cellOf(ref, -1, index)),
      last: undefined,
      reduced: undefined,
    };
  });
  for (const { ref } of graph.outputs) cellOf(ref, Infinity);
  return route;
}

/** Larger values seldom stay the same from size to size, and keeping them would keep their data. */
const isSmall = ({ storage }: Value): boolean => storage.length <= 4096;

/** A global pool makes the input's size vanish. Its result then stays one object, so the nodes after it are reused. */
function steadyResult(node: RouteNode, step: { output: View }, result: Value): Value {
  const { reduced } = node;
  if (reduced && sameLayout(reduced, result)) {
    const { shape, strides, offset } = step.output;
    step.output = createView(reduced.storage, shape, strides, offset);
    return reduced;
  }
  node.reduced = result;
  return result;
}

/** A node that is given the very values that it had last time gives the same steps and results. */
export function lowerOrReuse(plan: Lowering, node: RouteNode, valueIn: (cell: Cell) => Value): readonly Value[] {
  const { steps } = plan;
  const { last, sources } = node;
  const inputs: (Value | undefined)[] = new Array(sources.length);
  let isSame = last !== undefined;
  let areSmall = true;
  for (let index = 0; index < sources.length; index++) {
    const cell = sources[index];
    const value = cell && valueIn(cell);
    inputs[index] = value;
    if (value && cell.maker < Infinity) areSmall &&= isSmall(value);
    isSame &&= value === last?.inputs[index];
  }
  if (isSame && last) {
    for (const step of last.steps) steps.push(step);
    return last.results;
  }
  const first = steps.length;
  const results = node.activation?.residual
    ? lowerNode(plan, node, inputs.slice(0, -1), inputs.at(-1))
    : lowerNode(plan, node, inputs);
  const step = steps[Math.max(first, steps.length - 1)];
  if (step?.kind === 'reduce' && results.length === 1 && step.output.storage === results[0].storage) {
    results[0] = steadyResult(node, step, results[0]);
  }
  if (areSmall && results.every(isSmall)) node.last = { inputs, steps: steps.slice(first), results };
  return results;
}
