// Any sequence as two tensors, which branches and loops can hand on. Each row of shapes is filled up with -1.
import type { Operand, Ref } from '@tensel/graph';
import { FAR, type NodeBuilder } from '@tensel/graph/internal';
import { type DType, MAX_RANK } from '@tensel/ops/internal';
import type { RaggedItems, Sequence, SplitItems } from '../sequence.ts';
import { startInner } from './control.ts';

export const raggedSequence = (items: RaggedItems): Sequence => ({ dtype: items.elements.dtype, items });

/** As the output of a loop's body, it declares the shape that a loop without iterations needs. */
export function shapeRowOf(node: NodeBuilder, item: Ref): { ref: Ref; shape: number[] } {
  const spare = node.sub([0, MAX_RANK], node.mul(node.rank(item), [0, 1]));
  return { ref: node.pad(node.shape(item), spare, -1), shape: [MAX_RANK] };
}

export function joined(node: NodeBuilder, parts: readonly RaggedItems[]): RaggedItems {
  const all = (key: keyof RaggedItems): Ref =>
    node.apply(
      'concat',
      parts.map((part) => part[key]),
      { axis: 0 },
    );
  return { elements: all('elements'), shapes: all('shapes') };
}

export function raggedOfList(node: NodeBuilder, list: readonly Ref[], dtype: DType): RaggedItems {
  if (list.length === 0)
    return { elements: node.filled(0, dtype, [0]), shapes: node.filled(0, 'int64', [0, MAX_RANK]) };
  const parts = list.map((item) => ({
    elements: node.reshape(item, [-1]),
    shapes: node.unsqueeze(shapeRowOf(node, item).ref, [0]),
  }));
  return joined(node, parts);
}

/** One part of a split, and how many there are. */
export function partAndCount(node: NodeBuilder, { x, sizes, ...attributes }: SplitItems, position?: Ref): Ref[] {
  return node.applyAll('part', [x, position, sizes], attributes);
}

export function raggedOfSplit(node: NodeBuilder, split: SplitItems): RaggedItems {
  const [inner, [position, goesOn]] = startInner(node, ['int64', 'bool']);
  const [part] = partAndCount(inner, split, position);
  const body = inner.builder.build({ goesOn, part, row: shapeRowOf(inner, part) });
  const [elements, shapes] = node.applyAll('loop', [partAndCount(node, split)[1]], { body, ragged: 1 });
  return { elements, shapes };
}

export const countOf = (node: NodeBuilder, { shapes }: RaggedItems): Ref =>
  node.squeeze(node.apply('shape', [shapes], { end: 1 }));

/** The tensors from `start` up to `end`, both vectors of one position that is not negative. */
export function between(
  node: NodeBuilder,
  { elements, shapes }: RaggedItems,
  start: Operand,
  end: Operand = [FAR],
): RaggedItems {
  const sizes = node.reduce(node.abs(shapes), [1], 'product');
  const [first, last] = [start, end].map((bound) => node.reduce(node.slice(sizes, [0], bound), [0], 'sum', true));
  return { elements: node.slice(elements, first, last), shapes: node.slice(shapes, start, end) };
}

/** The rows of shapes without their filling, for tensors of one rank. */
export function bareShapes(node: NodeBuilder, shapes: Ref): Ref {
  const ranks = node.reduce(node.cast(node.greaterEqual(shapes, 0), 'int64'), [1], 'sum');
  return node.slice(shapes, [0], node.reduce(ranks, [0], 'max', true), [1]);
}
