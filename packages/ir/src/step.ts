// The primitives: all that a backend has to run. `reference/` gives the meaning of each.
// A view is dense (see `isDense`; its offset is any) unless its step says otherwise. No output is empty.
// Steps speak of arithmetic types. A view's storage may have any format of its type: loads widen, and stores narrow.
import { type Expression, operand, type ScalarType } from '@tensel/ops/internal';
import { broadcastTo, memoryOrder, permute, type View } from './view.ts';

export type Pair = readonly [y: number, x: number];

/** A sliding window over the two middle axes of `[batch, height, width, channels]`. */
export interface Window {
  readonly size: Pair;
  readonly stride: Pair;
  readonly dilation: Pair;
  /** Before the first row and column; may be negative. Taps outside the input are left out. */
  readonly padding: Pair;
  readonly outputSize: Pair;
}

/** Element-wise work done on a result before it is stored. The types of result, operands and output are equally wide. */
export interface Epilogue {
  /** Operand 0 is the result; operand `i + 1` is `operands[i]`. */
  readonly expression: Expression;
  /** Shaped like the output, with any row stride and a column stride of 0 or 1. */
  readonly operands: readonly View[];
}

interface StepBase {
  readonly inputs: readonly View[];
  readonly output: View;
}

/**
 * A step whose output is `[rows, columns]`, with any row stride and adjacent columns. Its result has its first input's type.
 * That is a float, or else the step is one on bytes: its factors have the format i8 or u8, and its result is i32.
 * A product of bytes has two more inputs, of type i32 and with values that the factors could have: the first factor's zero
 * point `[]`, and the second's `[columns]` of any stride. It subtracts them, and its sums are exact until they wrap.
 */
interface FusingStep extends StepBase {
  readonly epilogue?: Epilogue;
}

/** Element-wise work and all copying. Inputs and output have one shape and any strides. */
export interface MapStep extends StepBase {
  readonly kind: 'map';
  readonly expression: Expression;
}

/** `[batch, height, width, channels]` and weights `[columns, y, x, channels / groups]` of any strides. A row is a pixel. */
export interface ConvStep extends FusingStep {
  readonly kind: 'conv';
  readonly window: Window;
  readonly groups: number;
}

/**
 * `[batch, height, width, columns]`. A row is a pixel. `max` starts from -Infinity and passes over NaN.
 * On bytes there is only `max`, which starts from the format's lowest value.
 */
export interface PoolStep extends FusingStep {
  readonly kind: 'pool';
  readonly window: Window;
  readonly operation: 'max' | 'sum';
}

/** `[p, q, m, k]`, of any strides but adjacent along k, times `[p, q, k, columns]` of any strides. Rows are p·q·m. */
export interface MatmulStep extends FusingStep {
  readonly kind: 'matmul';
}

export type Reduction = 'sum' | 'mean' | 'product' | 'max' | 'min' | 'argMax' | 'argMin';

/**
 * `[outer, size, inner]` to `[outer, inner]`, with a size of at least 1. `mean` takes floats. `max` and `min`
 * propagate NaN. `argMax` and `argMin` give the first best index as i32, and pass over NaN.
 */
export interface ReduceStep extends StepBase {
  readonly kind: 'reduce';
  readonly operation: Reduction;
}

/** Along each row of floats `[rows, size]`. */
export interface SoftmaxStep extends StepBase {
  readonly kind: 'softmax';
  readonly log: boolean;
}

/** Each row of floats `[rows, size]`, less its mean if `centred`, over the root of its mean square plus `epsilon`. */
export interface NormStep extends FusingStep {
  readonly kind: 'norm';
  readonly centred: boolean;
  readonly epsilon: number;
}

/** Floats `[outer, size, inner]`, in-range i32 indices and weights `[count, taps]`, to `[outer, count, inner]`. */
export interface ResampleStep extends StepBase {
  readonly kind: 'resample';
}

/**
 * `[outer, size, inner]` and i32 indices `[count]` to `[outer, count, inner]`.
 * A negative index counts from the end; one out of range fails the run as `invalid-input`.
 */
export interface GatherStep extends StepBase {
  readonly kind: 'gather';
}

/**
 * Combines updates `[count, inner]`, in order, into the rows of the output `[size, inner]`, which an earlier step
 * has filled. Inputs: i32 indices `[count]`, with the rules of gather, and the updates.
 */
export interface ScatterStep extends StepBase {
  readonly kind: 'scatter';
  readonly operation: 'replace' | 'sum' | 'product' | 'max' | 'min';
}

/** The inclusive running result along the middle axis of `[outer, size, inner]`. */
export interface ScanStep extends StepBase {
  readonly kind: 'scan';
  readonly operation: 'sum' | 'product';
}

/** `[rows, size]` to the i32 indices `[rows, k]` of the best, best first. Ties go by index; NaN is the largest. */
export interface TopKStep extends StepBase {
  readonly kind: 'topK';
  readonly largest: boolean;
}

/**
 * `softmax(scale * Q Kᵀ + bias) V` for each head, in float32, without storing the scores. Inputs:
 * - queries `[batch, heads, queries, size]`;
 * - keys `[batch, keyHeads, capacity, size]` and values `[batch, keyHeads, capacity, valueSize]`, where each run of
 *   `heads / keyHeads` heads shares one of these;
 * - i32 `[batch]`: how many keys count, clamped to the capacity. The others may hold anything, and cost nothing;
 * - i32 `[batch]`: the first query's place among the keys;
 * - optionally a bias `[batch, heads, queries, capacity]`, whose last stride is 0 or 1.
 * The output is `[batch, heads, queries, valueSize]`. Views have any strides, but a head's features are adjacent.
 */
export interface AttentionStep extends StepBase {
  readonly kind: 'attention';
  readonly scale: number;
  /** Unless it is 0, a scaled score `s` becomes `softcap * tanh(s / softcap)` before the bias is added. */
  readonly softcap: number;
  /** How far before and after its own place a query looks; `[Infinity, 0]` is causal. */
  readonly reach: readonly [before: number, after: number];
  /** The result of a query that sees no key, or only scores of -Infinity. */
  readonly whenBlind: 'zero' | 'nan';
}

/**
 * Copies tokens `[batch, heads, count, size]`, of any strides, into the output `[batch, heads, capacity, size]`, from
 * the places in i32 `[batch]` (of any stride) on. Tokens that would lie outside are left out. The rest of the output
 * stays as it is: an earlier step has filled it, or it is one of the plan's inputs.
 */
export interface AppendStep extends StepBase {
  readonly kind: 'append';
}

/**
 * Walks decision trees for each row of floats `[rows, features]`, and combines the votes of the leaves that it reaches,
 * tree by tree, into the output `[rows, columns]`. A column starts from 0, or from the infinity that any vote beats.
 * A node is the index of a branch, or else `~vote`, the first vote of a leaf. The other inputs are constants with no
 * cycle and no index out of range:
 * - i32 `[trees]`: the roots;
 * - i32 `[branches, 4]`: a feature, then the next node where it is at most the threshold, above it, and NaN;
 * - floats `[branches]`: the thresholds, none of them NaN;
 * - i32 `[votes]`: each vote's column, which is `~column` for a leaf's last;
 * - floats `[votes]`: their weights.
 */
export interface ForestStep extends StepBase {
  readonly kind: 'forest';
  readonly operation: 'sum' | 'min' | 'max';
  /** The most branches and votes that one row can meet. */
  readonly visits: number;
}

/** What a column of a forest's output starts from. */
export const FOREST_STARTS = { sum: 0, min: Infinity, max: -Infinity };

export type Step =
  | MapStep
  | ConvStep
  | PoolStep
  | MatmulStep
  | ReduceStep
  | SoftmaxStep
  | NormStep
  | ResampleStep
  | GatherStep
  | ScatterStep
  | ScanStep
  | TopKStep
  | AttentionStep
  | AppendStep
  | ForestStep;

export type EpilogueStep = ConvStep | PoolStep | MatmulStep | NormStep;

export function takesEpilogue(step: { readonly kind: string }): step is EpilogueStep {
  return step.kind === 'conv' || step.kind === 'pool' || step.kind === 'matmul' || step.kind === 'norm';
}

/** The type of operand 0 in the step's epilogue. */
export function resultTypeOf({ inputs }: EpilogueStep): ScalarType {
  return inputs[0].storage.type;
}

export function isOnBytes(step: EpilogueStep): boolean {
  return resultTypeOf(step) === 'i32';
}

/** Every view that a step reads, its epilogue's included. */
export function readsOf(step: StepBase): readonly View[] {
  const operands = (step as FusingStep).epilogue?.operands;
  if (!operands) return step.inputs;
  const reads = step.inputs.slice();
  for (let index = 0; index < operands.length; index++) reads.push(operands[index]);
  return reads;
}

/** The same step on other views. */
export function mapViews<S extends Step>(step: S, replace: (view: View) => View): S {
  const { epilogue } = step as FusingStep;
  const mapped = { ...step, inputs: step.inputs.map(replace), output: replace(step.output) };
  return epilogue ? { ...mapped, epilogue: { ...epilogue, operands: epilogue.operands.map(replace) } } : mapped;
}

/** A step that copies `source` into `target`, walking in the target's memory order. */
export function copyStep(source: View, target: View): MapStep {
  const order = memoryOrder(target);
  const inputs = [permute(broadcastTo(source, target.shape), order)];
  return { kind: 'map', inputs, output: permute(target, order), expression: operand(0, source.storage.type) };
}
