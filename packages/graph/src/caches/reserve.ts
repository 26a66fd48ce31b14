// Makes room for a run's new tokens. What it gives keeps its shape from token to token, so that one plan serves them all.

import { copyElements, dtypeFormats, sliceAxis } from '@tensel/ir/internal';
import {
  arrayTypes,
  checkShape,
  invalidInput,
  isFloat,
  MAX_TENSOR_BYTES,
  type Scalar,
  type Shape,
  sizeOf,
} from '@tensel/ops/internal';
import { checkPast, checkStarts } from '../operators/append.ts';
import { checkMaskLength, type MaskFit } from '../operators/attend.ts';
import { RunTensor } from '../run-tensor.ts';
import { CachePrefix, tokensOf } from './prefix.ts';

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

export interface ReserveAttributes {
  readonly caches: readonly CacheInputs[];
  readonly readers: readonly Reader[];
  /** The indices of the inputs that are masks. */
  readonly masks: readonly number[];
}

interface Reserved {
  readonly cache: RunTensor;
  readonly start: number;
  readonly end: number;
}

async function numbersIn(tensor: RunTensor): Promise<number[]> {
  return Array.from((await tensor.read()).data as ArrayLike<Scalar>, Number);
}

/** Doubling keeps the copying, and the number of plans, to a small share of a long run. */
function capacityFor(shape: Shape, tokens: number): number {
  const roomy = Math.max(LEAST_CAPACITY, 2 ** Math.ceil(Math.log2(tokens + 1)));
  return 4 * sizeOf(shape.with(2, roomy)) <= MAX_TENSOR_BYTES ? roomy : tokens;
}

/** A new cache that holds, for each sequence, the earlier tokens before its start. */
async function copyOfPast(past: RunTensor, added: Shape, starts: readonly number[], end: number): Promise<RunTensor> {
  const { dtype } = past;
  const format = dtypeFormats[dtype];
  const shape = added.with(2, capacityFor(added, end));
  checkShape(shape, 4);
  const data = new arrayTypes[dtype](sizeOf(shape));
  const earlier = sizeOf(past.shape) > 0 ? (await past.read()).data : undefined;
  for (let sequence = 0; earlier && sequence < shape[0]; sequence++) {
    const count = Math.min(past.shape[2], starts[sequence % starts.length]);
    const [source, target] = [past.shape, shape].map((sizes) =>
      sliceAxis(tokensOf(sizes, format, count), 0, sequence, 1),
    );
    if (count > 0) copyElements(earlier, source, data, target);
  }
  return new RunTensor(dtype, shape, data);
}

async function reserve(inputs: readonly RunTensor[], places: CacheInputs): Promise<Reserved> {
  const past = inputs[places.past];
  const added = await numbersIn(inputs[places.added]);
  checkPast(past.shape, added);
  const [length, count] = [past.shape[2], added[2]];
  const starts = places.starts === undefined ? [length] : await numbersIn(inputs[places.starts]);
  const end =
    places.total === undefined ? length + count : Math.max(length, ...(await numbersIn(inputs[places.total])));
  checkStarts(starts, count, end);

  const { contents } = past;
  const isAtEnd = length > 0 && end === length + count && starts.every((start) => start === length);
  const isInPlace = isAtEnd && contents instanceof CachePrefix && contents.claim(count);
  return { cache: isInPlace ? contents.cache : await copyOfPast(past, added, starts, end), start: length, end };
}

/** The mask cut or padded to a length, with what it lacks hidden. */
async function withLength(mask: RunTensor, length: number): Promise<RunTensor> {
  const { dtype, shape } = mask;
  const own = shape.at(-1) ?? 1;
  if (own === 1) return mask;
  checkShape(shape.with(-1, length), 4);
  const { data: source } = await mask.read();
  const rows = sizeOf(shape.slice(0, -1));
  const data = new arrayTypes[dtype](rows * length);
  if (isFloat(dtype)) (data as Float32Array).fill(dtype === 'float16' ? HALF_NEGATIVE_INFINITY : -Infinity);
  for (let row = 0; row < rows; row++) {
    data.set(source.subarray(row * own, row * own + Math.min(own, length)) as never, row * length);
  }
  return new RunTensor(dtype, shape.with(-1, length), data);
}

/** Results: each cache's length before and after the run, as two vectors; the caches; the masks, as long as any cache. */
export async function reserveCaches(
  inputs: RunTensor[],
  { caches, readers, masks }: ReserveAttributes,
): Promise<RunTensor[]> {
  const reserved: Reserved[] = [];
  for (const places of caches) reserved.push(await reserve(inputs, places));
  for (const { key, value, mask, maskFit } of readers) {
    const { end } = reserved[key];
    if (end !== reserved[value].end) invalidInput(`${end} keys do not fit ${reserved[value].end} values`);
    if (mask !== undefined) checkMaskLength(inputs[masks[mask]].shape.at(-1) ?? 1, end, maskFit);
  }
  const capacity = Math.max(...reserved.map(({ cache }) => cache.shape[2]));
  const vector = (values: number[]): RunTensor => new RunTensor('int32', [values.length], Int32Array.from(values));
  return [
    vector(reserved.map(({ start }) => start)),
    vector(reserved.map(({ end }) => end)),
    ...reserved.map(({ cache }) => cache),
    ...(await Promise.all(masks.map((place) => withLength(inputs[place], capacity)))),
  ];
}
