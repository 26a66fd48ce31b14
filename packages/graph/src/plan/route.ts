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

/** Its activation's residual is the last of its inputs. */
export interface RouteNode extends GraphNode {
  readonly isOnHost: boolean;
  /** The values of those inputs that are constants, once it has been lowered. */
  readonly weights: (Value | undefined)[];
  /** How it was last lowered, where its values were small. */
  last: Lowered | undefined;
  /** Its last result, where a reduction wrote that. */
  reduced: Value | undefined;
}

export interface Route {
  readonly nodes: readonly RouteNode[];
  /** For each ref, the index of the last node that needs it. */
  readonly lastUses: ReadonlyMap<Ref, number>;
}

/** All come from this one literal, for the reason that views do. */
function routeNode(node: GraphNode): RouteNode {
  const { operator, outputs, attributes, origin, activation } = node;
  const inputs = activation?.residual ? [...node.inputs, activation.residual] : node.inputs;
  const isOnHost = isHostNode(node);
  return {
    operator,
    inputs,
    outputs,
    attributes,
    origin,
    activation,
    isOnHost,
    weights: inputs.map(() => undefined),
    last: undefined,
    reduced: undefined,
  };
}

export function routeThrough(graph: Graph): Route {
  const nodes = attachActivations(graph).map(routeNode);
  const lastUses = new Map<Ref, number>();
  for (const [index, node] of nodes.entries()) for (const ref of usesOf(node)) lastUses.set(ref, index);
  for (const { ref } of graph.outputs) lastUses.set(ref, Infinity);
  return { nodes, lastUses };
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
export function lowerOrReuse(plan: Lowering, node: RouteNode, valueFor: (ref: Ref) => Value): readonly Value[] {
  const { steps } = plan;
  const { last } = node;
  const inputs = node.weights.slice();
  let isSame = last !== undefined;
  let areSmall = true;
  for (let index = 0; index < inputs.length; index++) {
    const ref = node.inputs[index];
    if (!ref || inputs[index]) continue;
    const value = valueFor(ref);
    inputs[index] = value;
    if (ref.constant) node.weights[index] = value;
    else areSmall &&= isSmall(value);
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
