// One probability for each class from those of all pairs: the second method of Wu, Lin and Weng (2004).
// LIBSVM and ONNX Runtime stop it well before it converges, so only the same steps give the same numbers.
import type { Ref } from '@tensel/graph';
import type { NodeBuilder } from '@tensel/graph/internal';
import { indicesTo } from '@tensel/ops/internal';
import type { OnnxNode } from '../../node.ts';
import { startInner } from '../control.ts';
import { constantOf } from './lists.ts';
import { columnsOf } from './scores.ts';

const MOST_SWEEPS = 100;
const TOLERANCE = 0.005;

/** Lowers `pᵀ Q p` along one class after the other, in the rows that are not yet close enough. */
function sweep(node: NodeBuilder, q: Ref, unit: Ref, start: Ref, count: number): [goesOn: Ref, next: Ref] {
  let p = start;
  let gradient = node.reduce(node.mul(q, node.unsqueeze(p, [1])), [2], 'sum');
  let value = node.reduce(node.mul(p, gradient), [1], 'sum', true);
  const error = node.reduce(node.abs(node.sub(gradient, value)), [1], 'max', true);
  const isDone = node.less(error, TOLERANCE / count);
  for (const index of indicesTo(count)) {
    const row = node.squeeze(columnsOf(node, q, index), [1]);
    const [curvature, slope] = [row, gradient].map((each) => columnsOf(node, each, index));
    const step = node.div(node.sub(value, slope), curvature);
    const total = node.add(step, 1);
    const change = node.affine(step, curvature, node.mul(slope, 2));
    value = node.div(node.div(node.affine(step, change, value), total), total);
    gradient = node.div(node.affine(step, row, gradient), total);
    p = node.div(node.affine(step, node.slice(unit, [index], [index + 1]), p), total);
  }
  // A row of NaN is never done, and would not change in further sweeps.
  const isOpen = node.greaterEqual(error, TOLERANCE / count);
  const openRows = node.reduce(node.cast(isOpen, 'int32'), undefined, 'sum');
  return [node.greater(openRows, 0), node.where(isDone, start, p)];
}

/** `wins` is `[rows, count, count]`: the chance that one class beats another, with 0 for the class itself. */
export function couple(node: OnnxNode, wins: Ref, count: number): Ref {
  const classes = constantOf(node, 'int32', indicesTo(count));
  const unit = node.cast(node.equal(node.unsqueeze(classes, [1]), classes), 'float32');
  const losses = node.transpose(wins, [0, 2, 1]);
  const diagonal = node.mul(node.reduce(node.square(losses), [2], 'sum', true), unit);
  const q = node.sub(diagonal, node.mul(wins, losses));
  const even = node.filled(1 / count, 'float32', node.slice(node.shape(wins), [0], [2]));

  const [inner, [, , p]] = startInner(node, ['int64', 'bool', 'float32']);
  const body = inner.builder.build(Object.entries(sweep(inner, q, unit, p, count)));
  return node.apply('loop', [node.integer(MOST_SWEEPS), constantOf(node, 'bool', [1], []), even], { body });
}
