// Expressions in plain JavaScript. Each instruction runs over a block of elements, so that the common ones are tight loops.
import { isBigType, type WideArray, wideArrayTypes } from '../scalar.ts';
import { type Shape, sizeOf } from '../shape.ts';
import type { TensorData } from '../tensor.ts';
import { type Expression, flatten } from './expression.ts';
import { type Instruction, scalarFunction } from './instructions.ts';
import { longLoop } from './long-loops.ts';

/** Numbers, not the bits of halves. Element `[i, j, ...]` lies at `offset + i * strides[0] + j * strides[1] + ...`. */
export interface StridedArray {
  readonly data: TensorData;
  readonly strides: readonly number[];
  readonly offset: number;
}

const BLOCK_LENGTH = 1024;
/** Fewer elements are copied sooner one by one than through a subarray. */
const SHORTEST_BULK_COPY = 16;

type FloatLoop = (result: Float32Array, a: Float32Array, b: Float32Array, count: number) => void;

/** What expanding quantised weights and most other folding comes to. */
const floatLoops: Partial<Record<Instruction, FloatLoop>> = {
  add(result, a, b, count) {
    for (let index = 0; index < count; index++) result[index] = a[index] + b[index];
  },
  sub(result, a, b, count) {
    for (let index = 0; index < count; index++) result[index] = a[index] - b[index];
  },
  mul(result, a, b, count) {
    for (let index = 0; index < count; index++) result[index] = a[index] * b[index];
  },
};

type AnyLoop = (result: WideArray, a: WideArray, b: WideArray, c: WideArray, count: number) => void;

/** What masks are made of. These mean the same for every type, and round nothing. */
const exactLoops: Partial<Record<Instruction, AnyLoop>> = {
  equal(result, a, b, _c, count) {
    for (let index = 0; index < count; index++) result[index] = a[index] === b[index] ? 1 : 0;
  },
  less(result, a, b, _c, count) {
    for (let index = 0; index < count; index++) result[index] = a[index] < b[index] ? 1 : 0;
  },
  lessEqual(result, a, b, _c, count) {
    for (let index = 0; index < count; index++) result[index] = a[index] <= b[index] ? 1 : 0;
  },
  select(result, condition, a, b, count) {
    for (let index = 0; index < count; index++) result[index] = condition[index] ? a[index] : b[index];
  },
};

function oneByOne(
  result: WideArray,
  node: Expression & { kind: 'call' },
  [a, b, c]: WideArray[],
): (count: number) => void {
  const apply = scalarFunction(node.instruction, node.args[node.args.length - 1].type, node.type);
  return (count) => {
    for (let index = 0; index < count; index++) result[index] = apply(a[index], b[index], c[index]);
  };
}

function callInto(result: WideArray, node: Expression & { kind: 'call' }, args: WideArray[]): (count: number) => void {
  const [a, b = a, c = a] = args;
  const from = node.args[node.args.length - 1].type;
  const loop = node.type === 'f32' ? floatLoops[node.instruction] : undefined;
  if (loop) return (count) => loop(result as Float32Array, a as Float32Array, b as Float32Array, count);
  if (node.instruction === 'convert' && node.type === 'f32' && !isBigType(from)) {
    return (count) => result.set(a.subarray(0, count) as never);
  }
  const exact = exactLoops[node.instruction];
  const general = exact ? (count: number) => exact(result, a, b, c, count) : oneByOne(result, node, [a, b, c]);
  return longLoop(node.instruction, from, node.type, [result, a, b], general) ?? general;
}

function copyRun(
  from: TensorData,
  start: number,
  step: number,
  to: TensorData,
  place: number,
  placeStep: number,
  count: number,
): void {
  const isBulk = placeStep === 1 && count >= SHORTEST_BULK_COPY;
  if (isBulk && step === 1) to.set(from.subarray(start, start + count) as never, place);
  else if (isBulk && step === 0) to.fill(from[start] as never, place, place + count);
  else for (let index = 0; index < count; index++) to[place + index * placeStep] = from[start + index * step];
}

/** Where a row starts. Rows are counted over all axes but `along`. */
function rowStart({ strides, offset }: StridedArray, shape: Shape, along: number, row: number): number {
  let start = offset;
  for (let axis = shape.length - 1, rest = row; rest > 0; axis--) {
    if (axis === along) continue;
    start += (rest % shape[axis]) * strides[axis];
    rest = Math.floor(rest / shape[axis]);
  }
  return start;
}

/** Computes an expression at every place of `shape`. Operand `i` is `inputs[i]`. */
export function evaluate(
  expression: Expression,
  shape: Shape,
  inputs: readonly StridedArray[],
  output: StridedArray,
): void {
  const size = sizeOf(shape);
  if (size === 0) return;
  const last = shape.length - 1;
  const along = shape[last] >= SHORTEST_BULK_COPY ? last : shape.indexOf(Math.max(...shape));
  const width = shape[along] ?? 1;
  const { nodes } = flatten(expression);
  const blocks = nodes.map(({ node }) => new wideArrayTypes[node.type](Math.min(width, BLOCK_LENGTH)));
  const loads: [StridedArray, WideArray][] = [];
  const calls: ((count: number) => void)[] = [];
  nodes.forEach(({ node, args }, place) => {
    const operands = args.map((argument) => blocks[argument]);
    if (node.kind === 'literal') blocks[place].fill(node.value as never);
    else if (node.kind === 'operand') loads.push([inputs[node.index], blocks[place]]);
    else calls.push(callInto(blocks[place], node, operands));
  });

  for (let row = 0; row < size / width; row++) {
    for (let first = 0; first < width; first += BLOCK_LENGTH) {
      const count = Math.min(BLOCK_LENGTH, width - first);
      for (const [input, block] of loads) {
        const step = input.strides[along] ?? 0;
        copyRun(input.data, rowStart(input, shape, along, row) + first * step, step, block, 0, 1, count);
      }
      for (const call of calls) call(count);
      const step = output.strides[along] ?? 0;
      copyRun(
        blocks[nodes.length - 1],
        0,
        1,
        output.data,
        rowStart(output, shape, along, row) + first * step,
        step,
        count,
      );
    }
  }
}
