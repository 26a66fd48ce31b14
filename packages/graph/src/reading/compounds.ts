// What model files have as one operator, and the graph as several.

import type { DType } from '@tensel/ops/internal';
import type { Operand } from '../builder.ts';
import type { Ref } from '../graph.ts';
import type { NodeBuilder } from './node-builder.ts';

/** A slice's bound that lies past the end of any axis. */
export const FAR = 2 ** 31;

/** How far each element lies above the diagonal of the last two axes. */
export function diagonalsOf(node: NodeBuilder, x: Ref, dtype: DType): Ref {
  const [column, row] = [-1, -2].map((axis) => node.cast(node.apply('positions', [x], { axis }), dtype));
  return node.sub(column, row);
}

export function stack(node: NodeBuilder, parts: readonly Ref[], axis: number): Ref {
  const layers = parts.map((part) => node.unsqueeze(part, [axis]));
  return node.apply('concat', layers, { axis });
}

/** The parts of `[batch, tokens, heads * count * size]`, in which each head has `count` vectors in a row. */
export function unpackHeads(node: NodeBuilder, packed: Ref, heads: number, count: number): Ref[] {
  const vectors = node.apply('reshape', [packed, [0, 0, heads, count, -1]], { zeroKeeps: true });
  return node.applyAll('split', [vectors], { axis: 3, count }).map((part) => flattenFeatures(node, part));
}

/** `[batch, tokens, ...]` as `[batch, tokens, features]`. */
export function flattenFeatures(node: NodeBuilder, x: Ref): Ref {
  return node.apply('reshape', [x, [0, 0, -1]], { zeroKeeps: true });
}

/** The mean, and the mean square of what is left without it. */
export function moments(node: NodeBuilder, x: Ref, axes: Operand, keepAxes: boolean): Ref[] {
  const mean = node.reduce(x, axes, 'mean', true);
  const variance = node.reduce(node.squaredDifference(x, mean), axes, 'mean', keepAxes);
  return [keepAxes ? mean : node.reduce(x, axes, 'mean'), variance];
}

export function oneHot(node: NodeBuilder, [indices, depth, off, on]: Ref[], axis: number): Ref {
  const isHot = node.equal(node.unsqueeze(indices, [-1]), node.range(0, depth, 1));
  return node.moveAxis(node.where(isHot, on, off), -1, axis);
}

/** Reverses the first `lengths[item]` steps of each item of a batch. */
export function reverseSequences(node: NodeBuilder, x: Ref, lengths: Ref, batchAxis: number, timeAxis: number): Ref {
  const movedTimeAxis = timeAxis < batchAxis ? timeAxis + 1 : timeAxis;
  const sequences = node.moveAxis(node.moveAxis(x, batchAxis, 0), movedTimeAxis, 1);
  const places = node.reshape(node.cast(node.apply('positions', [sequences], { axis: 1 }), lengths.dtype), [-1, 1]);
  const ends = node.reshape(lengths, [-1, 1, 1]);
  const sources = node.where(node.less(places, ends), node.sub(node.sub(ends, 1), places), places);
  const reversed = node.apply('gatherND', [sequences, sources], { batchAxes: 1 });
  return node.moveAxis(node.moveAxis(reversed, 1, movedTimeAxis), 0, batchAxis);
}

/** Signals `[batch, samples]`, with or without a last axis of parts, to `[batch, frames, bins, 2]`. */
export function shortTimeFourier(node: NodeBuilder, [signal, step, window, length]: Ref[], oneSided: boolean): Ref {
  const parts = node.transpose(node.apply('reshape', [signal, [0, 0, -1]], { zeroKeeps: true }), [0, 2, 1]);
  const frames = node.transpose(node.unfold(parts, length ?? node.size(window), step), [0, 3, 2, 1]);
  const weighted = window ? node.mul(frames, node.reshape(window, [-1, 1])) : frames;
  return node.apply('fourier', [weighted, [2]], { oneSided });
}
