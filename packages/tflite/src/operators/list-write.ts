// The converter spells `list[index] = item`, which every recurrent loop has, as a join of the list's head, the item and its
// tail. Those have other sizes in every iteration, and each would need a plan of its own. A scatter has the same in all.
import type { Ref } from '@tensel/graph';
import type { Node } from '../node.ts';

/** The inputs of the operator that gives a tensor, if it is one of these. */
function inputsOf({ context }: Node, tensor: number | undefined, ...types: string[]): readonly number[] {
  const maker = tensor === undefined ? undefined : context.makerOf(tensor);
  return maker && types.includes(maker.type) ? maker.inputs : [];
}

function isAll(node: Node, tensor: number | undefined, value: number): boolean {
  const numbers = tensor === undefined || tensor < 0 ? undefined : node.numbers(node.context.valueAt(tensor).ref);
  return numbers?.every((each) => each === value) ?? false;
}

/** The scalar that a vector starts with, if all its other elements are `rest`. */
function firstOf(node: Node, vector: number, rest: number): number | undefined {
  const [first, others, ...more] = inputsOf(node, vector, 'CONCATENATION');
  return more.length === 0 && isAll(node, others, rest)
    ? inputsOf(node, first, 'RESHAPE', 'EXPAND_DIMS')[0]
    : undefined;
}

/** For a join along the first axis. Nothing if it is no such write. */
export function asListWrite(node: Node, parts: readonly Ref[]): Ref | undefined {
  if (parts.length !== 3 || node.sizeAt(1, 0) !== 1) return undefined;
  const [list, headStart, headSizes] = inputsOf(node, node.op.inputs[0], 'SLICE');
  const [sameList, tailStart, tailSizes] = inputsOf(node, node.op.inputs[2], 'SLICE');
  if (list !== sameList || !isAll(node, headStart, 0) || !isAll(node, tailSizes, -1)) return undefined;
  const index = firstOf(node, headSizes, -1);
  const [before, step] = inputsOf(node, firstOf(node, tailStart, 0), 'ADD');
  if (index === undefined || before !== index || !isAll(node, step, 1)) return undefined;
  const [whole, place] = [list, index].map((tensor) => node.real(node.context.valueAt(tensor)));
  return node.scatterND(whole, node.reshape(place, [1, 1]), parts[1]);
}
