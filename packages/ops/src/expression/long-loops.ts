// Loops over int64 that work on its two words, since each bigint is an allocation. A decoder's masks are made of these.
import type { ScalarType, WideArray } from '../scalar.ts';
import type { Instruction } from './instructions.ts';

/** The low word of element `i` is at `2 * i`, and the high one follows. */
const wordsOf = ({ buffer, byteOffset, byteLength }: WideArray): Int32Array =>
  new Int32Array(buffer, byteOffset, byteLength / 4);

type WordLoop = (result: Int32Array, a: Int32Array, b: Int32Array, count: number) => void;

function compare(result: Int32Array, a: Int32Array, b: Int32Array, count: number, whenEqual: number): void {
  for (let index = 0, low = 0; index < count; index++, low += 2) {
    const difference = a[low + 1] - b[low + 1] || (a[low] >>> 0) - (b[low] >>> 0);
    result[index] = difference === 0 ? whenEqual : difference < 0 ? 1 : 0;
  }
}

function combine(result: Int32Array, a: Int32Array, b: Int32Array, count: number, sign: number): void {
  for (let low = 0; low < 2 * count; low += 2) {
    const sum = (a[low] >>> 0) + sign * (b[low] >>> 0);
    result[low] = sum;
    result[low + 1] = a[low + 1] + sign * b[low + 1] + Math.floor(sum / 2 ** 32);
  }
}

const wordLoops: Partial<Record<Instruction, WordLoop>> = {
  less: (result, a, b, count) => compare(result, a, b, count, 0),
  lessEqual: (result, a, b, count) => compare(result, a, b, count, 1),
  add: (result, a, b, count) => combine(result, a, b, count, 1),
  sub: (result, a, b, count) => combine(result, a, b, count, -1),
};

function widenInto(result: Int32Array, a: Int32Array, count: number): void {
  for (let index = 0; index < count; index++) {
    result[2 * index] = a[index];
    result[2 * index + 1] = a[index] >> 31;
  }
}

/** Gives `false` at the first element that does not fit one word. */
function toSingles(result: Float32Array, a: Int32Array, count: number): boolean {
  for (let index = 0; index < count; index++) {
    if (a[2 * index + 1] !== a[2 * index] >> 31) return false;
    result[index] = a[2 * index];
  }
  return true;
}

/** A quicker loop than `general`, where there is one for this instruction and these types. */
export function longLoop(
  instruction: Instruction,
  from: ScalarType,
  to: ScalarType,
  [result, a, b]: WideArray[],
  general: (count: number) => void,
): ((count: number) => void) | undefined {
  if (from !== 'i64' && to !== 'i64') return undefined;
  const [target, left, right] = [result, a, b].map(wordsOf);
  const loop = wordLoops[instruction];
  if (loop) return (count) => loop(target, left, right, count);
  if (instruction !== 'convert') return undefined;
  if (from === 'i32') return (count) => widenInto(target, left, count);
  return to === 'f32' ? (count) => toSingles(result as Float32Array, left, count) || general(count) : undefined;
}
