import { formatScalar, indicesTo, sameShape } from '@tensel/ops/internal';
import type { GraphNode, Ref } from '../graph.ts';
import { numbersOf } from '../shapes/rules.ts';

/** Exporters repeat a node close by. Looking no further keeps a tensor with very many users cheap. */
const MOST_CANDIDATES = 32;

function isSameOperand(a: Ref | undefined, b: Ref | undefined): boolean {
  if (a === b) return true;
  if (!a?.constant || !b?.constant || a.dtype !== b.dtype || !sameShape(a.constant.shape, b.constant.shape))
    return false;
  if (!numbersOf(a)) return false;
  const [ours, theirs] = [a.constant.data, b.constant.data];
  return indicesTo(ours.length).every((index) => Object.is(ours[index], theirs[index]));
}

/** JSON alone would write the infinities and NaN alike, and both zeros. */
function textOf({ attributes }: GraphNode): string {
  return JSON.stringify(attributes, (_name, value) => (typeof value === 'number' ? formatScalar(value) : value));
}

function isSameNode(a: GraphNode, b: GraphNode): boolean {
  return (
    a.operator === b.operator &&
    a.inputs.length === b.inputs.length &&
    a.inputs.every((ref, index) => isSameOperand(ref, b.inputs[index])) &&
    a.outputs[0].dtype === b.outputs[0].dtype &&
    textOf(a) === textOf(b)
  );
}

/** Finds the nodes of one graph that compute what an earlier one has. */
export class CommonNodes {
  readonly #byFirstVariable = new Map<Ref | undefined, GraphNode[]>();

  /** The earlier node that is the same, or else this one. */
  intern(node: GraphNode): GraphNode {
    const variable = node.inputs.find((ref) => ref && !ref.constant);
    const candidates = this.#byFirstVariable.get(variable) ?? [];
    const earlier = candidates.find((candidate) => isSameNode(candidate, node));
    if (!earlier) this.#byFirstVariable.set(variable, [node, ...candidates.slice(0, MOST_CANDIDATES)]);
    return earlier ?? node;
  }
}
