// What a product kernel multiplies. In every case a word of the left matrix, spread over a vector, meets a vector of a panel.
import { widenHalves } from '../lanes/halves.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Ints, Pointer, Term, Variable, VectorType } from '../vector/code.ts';
import { load, loadPairs, loadVector } from '../vector/memory.ts';
import { f32x, i32x } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';

/**
 * What a lane of a panel holds. Against floats, the left word is a float32. Against two bytes it is two i16, and against
 * four it is four u8. Four unsigned bytes count as 128 less each.
 */
export type PanelLane = 'f32' | 'f16' | 'i8x2' | 'u8x2' | 'i8x4' | 'u8x4';

export const LANE_BYTES: Record<PanelLane, number> = { f32: 4, f16: 2, i8x2: 2, u8x2: 2, i8x4: 4, u8x4: 4 };

/**
 * The sums, one row of the panel, and one value of the left matrix. Two bytes in a lane are multiplied into one more
 * register, and then added.
 */
export function registersFor(rows: number, vectors: number, lane: PanelLane): number {
  return (rows + 1) * vectors + (lane.endsWith('x2') ? 2 : 1);
}

/** Flips the top bit of four bytes, which turns signed ones into unsigned ones that are 128 more, and back. */
export const flipSigns = (bytes: Ints): Ints => i32x.xor(bytes, 0x80808080 | 0);

type Vector = Term<VectorType>;

export interface Arithmetic {
  /** Of a vector in a panel. */
  readonly vectorBytes: number;
  newSum(): Variable<VectorType>;
  weightsAt(panel: Pointer, vector: number): Vector;
  valueAt(left: Pointer, offset?: number): Vector;
  accumulate(sum: Variable<VectorType>, value: Vector, weights: Vector): void;
}

function loadWeights(fn: KernelBuilder, lane: PanelLane, panel: Pointer, offset: number): Vector {
  if (lane === 'f32') return loadVector('f32', panel, offset);
  if (lane === 'f16') return widenHalves(fn, loadVector('u16', panel, offset));
  if (lane === 'i8x2' || lane === 'u8x2') return loadPairs(lane, panel, offset);
  const bytes = loadVector('i32', panel, offset);
  return lane === 'u8x4' ? flipSigns(bytes) : bytes;
}

export function arithmeticOf(fn: KernelBuilder, lane: PanelLane): Arithmetic {
  const vectorBytes = fn.target.lanes * LANE_BYTES[lane];
  const isFloat = lane === 'f32' || lane === 'f16';
  const dot = LANE_BYTES[lane] === 2 ? i32x.dotPairs : i32x.dotQuads;
  return {
    vectorBytes,
    newSum: () => fn.let<VectorType>(constant(isFloat ? 'f32x' : 'i32x', 0), 'sum'),
    weightsAt: (panel, vector) => fn.let(loadWeights(fn, lane, panel, vector * vectorBytes), 'weights'),
    valueAt: (left, offset) =>
      fn.let<VectorType>(
        isFloat ? f32x.splat(load('f32', left, offset)) : i32x.splat(load('i32', left, offset)),
        'value',
      ),
    accumulate: (sum, value, weights) =>
      fn.set(
        sum,
        isFloat
          ? f32x.fma(value as Floats, weights as Floats, sum as Floats)
          : dot(value as Ints, weights as Ints, sum as Ints),
      ),
  };
}
