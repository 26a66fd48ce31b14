// What the classical models do to their rows of features and of scores.
import type { Ref } from '@tensel/graph';
import type { NodeBuilder } from '@tensel/graph/internal';
import type { DType } from '@tensel/ops/internal';
import type { OnnxNode } from '../../node.ts';

/** By their numbers in ONNX Runtime. */
export const TRANSFORMS = ['NONE', 'LOGISTIC', 'SOFTMAX', 'SOFTMAX_ZERO', 'PROBIT'] as const;
export type Transform = (typeof TRANSFORMS)[number];

export const transformOf = (node: OnnxNode): Transform =>
  node.choice('post_transform', Object.fromEntries(TRANSFORMS.map((name) => [name, name])));

/** A vector counts as one row. */
export const asRows = (node: NodeBuilder, x: Ref, dtype: DType = 'float32'): Ref =>
  node.expand(node.cast(x, dtype), [1, 1]);

export const columnsOf = (node: NodeBuilder, x: Ref, start: number, end = start + 1): Ref =>
  node.slice(x, [start], [end], [1]);

export const sideBySide = (node: NodeBuilder, parts: readonly Ref[]): Ref => node.apply('concat', parts, { axis: 1 });

export const bestColumn = (node: NodeBuilder, scores: Ref): Ref => node.apply('argMax', [scores], { axis: 1 });

/** For each row of one score, whether that is above the bound. */
export const exceeds = (node: NodeBuilder, score: Ref, bound: number): Ref =>
  node.squeeze(node.greater(score, bound), [1]);

/** The dot products of the rows of both. */
export const dots = (node: NodeBuilder, x: Ref, rows: Ref): Ref => node.matmul(x, node.transpose(rows));

/** With Winitzki's estimate of the inverse error function, as in ONNX Runtime. It is up to 0.2% from the true one. */
function probit(node: NodeBuilder, p: Ref): Ref {
  const x = node.affine(p, 2, -1);
  const logarithm = node.log(node.mul(node.sub(1, x), node.add(1, x)));
  const shift = node.affine(logarithm, 0.5, 2 / (Math.PI * 0.147));
  const root = node.sqrt(node.sub(node.square(shift), node.div(logarithm, 0.147)));
  return node.mul(node.sqrt(node.mul(node.relu(node.sub(root, shift)), 2)), node.sign(x));
}

/** A score of 0 stays 0. */
function softmaxOfOthers(node: NodeBuilder, scores: Ref): Ref {
  const largest = node.reduce(scores, [1], 'max', true);
  const counts = node.greater(node.abs(scores), 1e-7);
  const powers = node.exp(node.sub(scores, largest));
  const total = node.reduce(node.where(counts, powers, 0), [1], 'sum', true);
  return node.div(node.where(counts, powers, node.mul(scores, node.exp(node.neg(largest)))), total);
}

/** Of the transforms, ONNX Runtime applies only PROBIT to a row of one score. */
export function transformed(node: NodeBuilder, scores: Ref, width: number, transform: Transform): Ref {
  if (transform === 'PROBIT') return probit(node, scores);
  if (transform === 'NONE' || width === 1) return scores;
  if (transform === 'LOGISTIC') return node.sigmoid(scores);
  return transform === 'SOFTMAX' ? node.apply('softmax', [scores], { axis: 1 }) : softmaxOfOthers(node, scores);
}

/** The scores of two classes from that of the second, which is a probability or else a signed margin. */
export function withFirstClass(node: OnnxNode, score: Ref, isProbability: boolean, transform: Transform): Ref {
  // ONNX Runtime leaves one of the two unwritten.
  if (transform === 'PROBIT') node.refuse('PROBIT on one score for two classes');
  if (transform === 'LOGISTIC') return node.sigmoid(sideBySide(node, [node.neg(score), score]));
  return sideBySide(node, [isProbability ? node.sub(1, score) : node.neg(score), score]);
}
