// Makes room for a run's new tokens. What it gives keeps its shape from token to token, so that one plan serves them all.

import {
  checkShape,
  type DType,
  invalidInput,
  isFloat,
  MAX_TENSOR_BYTES,
  type Scalar,
  type Shape,
  sizeOf,
} from '@tensel/ops/internal';
import type { Graph } from '../graph.ts';
import { checkPast, checkStarts } from '../operators/append.ts';
import { checkMaskLength, type MaskFit } from '../operators/attend.ts';
import type { RunGraph } from '../operators/operator.ts';
import { RunTensor, releaseAll } from '../run-tensor.ts';
import { withLength } from '../with-length.ts';
import { copyOfPast } from './copy.ts';
import { CachePrefix } from './prefix.ts';

const LEAST_CAPACITY = 128;
const HALF_NEGATIVE_INFINITY = 0xfc00;

/** Each is the index of one of the node's inputs. */
interface CacheInputs {
  readonly past: number;
  /** The sizes `[batch, heads, tokens, size]` of what is added. */
  readonly added: number;
  /** As for `appendTokens`. */
  readonly starts?: number;
  readonly total?: number;
}

/** One `attend` node, which takes its keys and values from two of the caches. */
interface Reader {
  readonly key: number;
  readonly value: number;
  /** An index into `masks`. */
  readonly mask?: number;
  readonly maskFit: MaskFit;
}

/** Each dtype of a cache has its `copyingGraph`. */
export interface ReserveAttributes extends Partial<Record<DType, Graph>> {
  readonly caches: readonly CacheInputs[];
  readonly readers: readonly Reader[];
  /** The indices of the inputs that are masks. */
  readonly masks: readonly number[];
}

/** What one cache has to take in this run. */
interface Room {
  readonly past: RunTensor;
  readonly added: Shape;
  readonly starts: readonly number[];
  readonly end: number;
}

/** Doubling keeps the copying, and the number of plans, to a small share of a long run. */
function capacityFor(shape: Shape, tokens: number): number {
  const roomy = Math.max(LEAST_CAPACITY, 2 ** Math.ceil(Math.log2(tokens + 1)));
  return 4 * sizeOf(shape.with(2, roomy)) <= MAX_TENSOR_BYTES ? roomy : tokens;
}

/** All caches of a run take the same few lists, so each is read once. */
async function listsIn(inputs: readonly RunTensor[], caches: readonly CacheInputs[]): Promise<number[][]> {
  const lists: number[][] = [];
  for (const { added, starts = added, total = added } of caches) {
    for (const place of [added, starts, total])
      lists[place] ??= Array.from((await inputs[place].read()).data as ArrayLike<Scalar>, Number);
  }
  return lists;
}

function roomFor(past: RunTensor, places: CacheInputs, lists: readonly number[][]): Room {
  const added = lists[places.added];
  checkPast(past.shape, added);
  const [length, count] = [past.shape[2], added[2]];
  const starts = places.starts === undefined ? [length] : lists[places.starts];
  const end = places.total === undefined ? length + count : Math.max(length, ...lists[places.total]);
  checkStarts(starts, count, end);
  return { past, added, starts, end };
}

/** The past's own cache, if the new tokens may follow there. */
function ownCacheOf({ past: { contents, shape }, added, starts, end }: Room): RunTensor | undefined {
  const [length, count] = [shape[2], added[2]];
  const isAtEnd = length > 0 && end === length + count && starts.every((start) => start === length);
  return isAtEnd && contents instanceof CachePrefix && contents.claim(count) ? contents.cache : undefined;
}

/** A new cache that holds, for each sequence, the earlier tokens before its start. */
function newCacheFor({ past, added, starts, end }: Room, copying: Graph, runGraph: RunGraph): Promise<RunTensor> {
  const shape = added.with(2, capacityFor(added, end));
  checkShape(shape, 4);
  const counts = new Int32Array(shape[0]).map((_, sequence) =>
    Math.min(past.shape[2], starts[sequence % starts.length]),
  );
  return copyOfPast(past, shape, counts, (inputs) => runGraph(copying, inputs));
}

/** The mask cut or padded to a length, with what it lacks hidden. */
async function fitMask(mask: RunTensor, length: number): Promise<RunTensor> {
  const { dtype, shape } = mask;
  if ((shape.at(-1) ?? 1) === 1) return mask;
  const fill = dtype === 'float16' ? HALF_NEGATIVE_INFINITY : isFloat(dtype) ? -Infinity : 0;
  return withLength(mask, [shape.length - 1], length, { fill });
}

/** Results: each cache's length before and after the run, as two vectors; the caches; the masks, as long as any cache. */
export async function reserveCaches(
  inputs: RunTensor[],
  attributes: ReserveAttributes,
  runGraph: RunGraph,
): Promise<RunTensor[]> {
  const { caches, readers, masks } = attributes;
  const lists = await listsIn(inputs, caches);
  const rooms = caches.map((places) => roomFor(inputs[places.past], places, lists));
  for (const { key, value, mask, maskFit } of readers) {
    const { end } = rooms[key];
    if (end !== rooms[value].end) invalidInput(`${end} keys do not fit ${rooms[value].end} values`);
    if (mask !== undefined) checkMaskLength(inputs[masks[mask]].shape.at(-1) ?? 1, end, maskFit);
  }
  // A subgraph's result lasts only until its next run, so each is retained as it comes.
  const owned: RunTensor[] = [];
  const own = (tensor: RunTensor): void => {
    tensor.retain();
    owned.push(tensor);
  };
  try {
    for (const room of rooms)
      own(ownCacheOf(room) ?? (await newCacheFor(room, attributes[room.past.dtype] as Graph, runGraph)));
    const capacity = Math.max(...owned.map(({ shape }) => shape[2]));
    for (const place of masks) own(await fitMask(inputs[place], capacity));
  } catch (error) {
    releaseAll(owned);
    throw error;
  }
  const vector = (values: number[]): RunTensor => new RunTensor('int32', [values.length], new Int32Array(values));
  return [vector(rooms.map(({ past }) => past.shape[2])), vector(rooms.map(({ end }) => end)), ...owned];
}
