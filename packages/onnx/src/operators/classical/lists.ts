// A classical model keeps its weights in attributes, as lists that may have millions of items.
import type { Ref } from '@tensel/graph';
import type { Work } from '@tensel/ir/internal';
import { type DType, invalidModel, narrow, type Scalar, type Shape, widen, wideTensor } from '@tensel/ops/internal';
import type { OnnxNode } from '../../node.ts';
import { FIXED32, type Message } from '../../protobuf.ts';
import { readTensor } from '../../tensors.ts';

/** A few milliseconds of reading branches. */
const PIECE_LENGTH = 2 ** 13;

// The fields of an attribute.
const FLOATS = 7;
const INTEGERS = 8;
export const STRINGS = 9;

export function finish<Result>(work: Work<Result>): Result {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

export function* countTo(count: number, visit: (index: number) => void): Work {
  for (let start = 0; start < count; start += PIECE_LENGTH) {
    for (let index = start; index < Math.min(start + PIECE_LENGTH, count); index++) visit(index);
    yield;
  }
}

/** Joins the numbers that `read` finds in each part of a message. */
export function* collect(message: Message | undefined, read: (part: Message) => number[]): Work<Float64Array> {
  const runs: Float64Array[] = [];
  for (const part of message?.parts() ?? []) {
    runs.push(new Float64Array(read(part)));
    yield;
  }
  const joined = new Float64Array(runs.reduce((length, run) => length + run.length, 0));
  let end = 0;
  for (const run of runs) {
    joined.set(run, end);
    end += run.length;
    yield;
  }
  return joined;
}

function numbersIn(message: Message): number[] {
  const values: number[] = [];
  let view: DataView | undefined;
  message.eachInteger(INTEGERS, (value) => values.push(Number(value)));
  message.each(FLOATS, FIXED32, (file, start, end) => {
    if ((end - start) % 4 !== 0) invalidModel('a list of floats ends inside one');
    view ??= new DataView(file.buffer, file.byteOffset, file.length);
    for (let place = start; place < end; place += 4) values.push(view.getFloat32(place, true));
  });
  return values;
}

/** A list of numbers, which may also be a tensor, or one named `_as_tensor`. It is empty if the node has none. */
export function* readNumbers(node: OnnxNode, name: string): Work<Float64Array> {
  const listed = node.attribute(name);
  const stored = node.attribute(`${name}_as_tensor`)?.tensor ?? listed?.tensor;
  if (!stored) return yield* collect(listed?.message, numbersIn);
  const { data } = widen(readTensor(stored, node.converter.files));
  const values = new Float64Array(data.length);
  yield* countTo(data.length, (index) => {
    values[index] = Number(data[index]);
  });
  return values;
}

export const numbersOf = (node: OnnxNode, name: string): Float64Array => finish(readNumbers(node, name));

/** Exact, as categories and labels have to be. */
export function integersOf(node: OnnxNode, name: string, field = INTEGERS): bigint[] {
  const values: bigint[] = [];
  node.attribute(name)?.message.eachInteger(field, (value) => values.push(BigInt(value)));
  return values;
}

/** An attribute that is one integer. */
export const integerOf = (node: OnnxNode, name: string, fallback: bigint): bigint =>
  node.attribute(name) ? (integersOf(node, name, 3)[0] ?? 0n) : fallback;

export const stringsOf = (node: OnnxNode, name: string): string[] =>
  node.attribute(name)?.message.strings(STRINGS) ?? [];

export function checkLength(name: string, { length }: ArrayLike<unknown>, ...allowed: number[]): void {
  if (allowed.includes(length)) return;
  invalidModel(`the attribute ${name} has ${length} items, not ${[...new Set(allowed)].join(' or ')}`);
}

export function constantOf(
  node: OnnxNode,
  dtype: DType,
  values: ArrayLike<Scalar>,
  shape: Shape = [values.length],
): Ref {
  return node.builder.constant(narrow(wideTensor(dtype, shape, values)));
}

/** A float32 vector that has one of these lengths. */
export function vectorOf(node: OnnxNode, name: string, ...lengths: number[]): Ref {
  const values = numbersOf(node, name);
  checkLength(name, values, ...lengths);
  return constantOf(node, 'float32', values);
}

/** A list that holds so many rows, one after the other. */
export function matrixOf(node: OnnxNode, name: string, rows: number): Ref {
  const data = new Float32Array(numbersOf(node, name));
  if (!(rows >= 1 && data.length > 0 && data.length % rows === 0)) {
    invalidModel(`the ${data.length} items of the attribute ${name} do not make ${rows} rows`);
  }
  return node.builder.constant({ dtype: 'float32', shape: [rows, data.length / rows], data });
}
