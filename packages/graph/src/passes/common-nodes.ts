import { indicesTo, sameShape } from '@tensel/ops/internal';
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

/** Attributes are plain data. Both zeros differ here, and NaN equals itself. */
function isSameData(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return Object.is(a, b);
  const names = Object.keys(a) as (keyof object)[];
  return names.length === Object.keys(b).length && names.every((name) => name in b && isSameData(a[name], b[name]));
}

function isSameNode(a: GraphNode, b: GraphNode): boolean {
  return (
    a.operator === b.operator &&
    a.inputs.length === b.inputs.length &&
    a.inputs.every((ref, index) => isSameOperand(ref, b.inputs[index])) &&
    a.outputs[0].dtype === b.outputs[0].dtype &&
    isSameData(a.attributes, b.attributes)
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
