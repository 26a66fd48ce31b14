// Moves a past into a new cache: when it has outgrown its own, when another run has written after it, or when it is no cache yet.

import { copyElements, dtypeFormats, isBuffer, type Origin, sliceAxis } from '@tensel/ir/internal';
import { arrayTypes, type DType, type Shape, sizeOf } from '@tensel/ops/internal';
import { Graph, type Port } from '../graph.ts';
import { padAxis } from '../operators/joining.ts';
import { positionsAlong } from '../operators/positions.ts';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { RunTensor } from '../run-tensor.ts';
import { CachePrefix, tokensOf } from './prefix.ts';

/** Inputs: `[batch, heads, tokens, size]`, how many tokens of each sequence to keep, and the new capacity. Zeros follow. */
export function copyCache(plan: Lowering, [source, counts, capacity]: TensorView[]): TensorView {
  const length = plan.number(capacity);
  const tokens = sliceAxis(source, 2, 0, Math.min(length, source.shape[2]));
  const isKept = plan.map(
    'less',
    positionsAlong(plan, tokens.shape, 2),
    plan.reshape(counts, [source.shape[0], 1, 1, 1]),
  );
  return padAxis(plan, plan.map('where', isKept, tokens, 0), 2, 0, length - tokens.shape[2]);
}

/** `copyCache` as a subgraph. All of a model's caches have one shape or few, and so share its plans. */
export function copyingGraph(dtype: DType, origin: Origin): Graph {
  const [result, ...inputs] = [dtype, dtype, 'int32', 'int32'].map(
    (each) => ({ name: '', dtype: each, shape: null, ref: { dtype: each } }) as Port,
  );
  const node = {
    operator: 'copyCache',
    inputs: inputs.map(({ ref }) => ref),
    outputs: [result.ref],
    attributes: {},
    origin,
  };
  return new Graph(inputs, [result], [node]);
}

async function copyOnHost(past: RunTensor, shape: Shape, counts: Int32Array): Promise<RunTensor> {
  const { dtype } = past;
  const data = new arrayTypes[dtype](sizeOf(shape));
  const earlier = sizeOf(past.shape) > 0 ? (await past.read()).data : undefined;
  for (const [sequence, count] of counts.entries()) {
    if (!earlier || count === 0) continue;
    const [source, target] = [past.shape, shape].map((sizes) =>
      sliceAxis(tokensOf(sizes, dtypeFormats[dtype], count), 0, sequence, 1),
    );
    copyElements(earlier, source, data, target);
  }
  return new RunTensor(dtype, shape, data);
}

/**
 * A cache of this shape with the first `counts` tokens of each sequence. A past that an earlier run has left in the
 * backend is copied there, by `runCopying`, which runs a `copyingGraph`. An array would need a plan for each length.
 */
export async function copyOfPast(
  past: RunTensor,
  shape: Shape,
  counts: Int32Array,
  runCopying: (inputs: RunTensor[]) => Promise<RunTensor[]>,
): Promise<RunTensor> {
  const { contents } = past;
  const source = contents instanceof CachePrefix ? contents.cache : past;
  if (!past.isBorrowed || !isBuffer(source.contents) || sizeOf(past.shape) === 0)
    return copyOnHost(past, shape, counts);
  const numbers = [counts, Int32Array.of(shape[2])].map((data) => new RunTensor('int32', [data.length], data));
  return (await runCopying([source, ...numbers]))[0];
}
