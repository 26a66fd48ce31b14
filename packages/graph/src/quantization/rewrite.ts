// What the rules for quantised graphs see of a node, and how they write the nodes that take its place.
import type { DType } from '@tensel/ops/internal';
import { scalarOf } from '../fusions/match.ts';
import type { GraphNode, Ref } from '../graph.ts';
import type { Granularity } from '../operators/quantized.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';

/** A float tensor that is `(levels - zeroPoint) * scale`, where the levels are bytes. */
export interface Dequantized {
  readonly levels: Ref;
  readonly scale: Ref | undefined;
  readonly zeroPoint: Ref | undefined;
  /** The axis along which the two are vectors. Without one, each is a single number. */
  readonly axis: number | undefined;
}

export interface Rewriter {
  readonly analysis: ShapeAnalysis;
  makerOf(ref: Ref | undefined): GraphNode | undefined;
  /** Whether one node alone reads the values of a tensor of the given graph. */
  isPrivate(ref: Ref): boolean;
  /** Adds a node, to which the rules apply in turn. Gives its first result. */
  emit(operator: string, inputs: GraphNode['inputs'], attributes: object, results: DType | readonly Ref[]): Ref;
}

/** Emits the nodes that give a node's results, and says whether it has. */
export type Rule = (node: GraphNode, rewriter: Rewriter) => boolean;

export const isByte = ({ dtype }: Pick<Ref, 'dtype'>): boolean => dtype === 'int8' || dtype === 'uint8';

/** A constant scale that keeps the order of the levels, and gives them back when it quantises them again. */
export function ordinaryScaleOf(scale: Ref | undefined): number | undefined {
  const value = scalarOf(scale) ?? Number.NaN;
  return value > 1e-30 && value < 1e30 ? value : undefined;
}

/** Whether a scale or zero point is absent, or sure to be one number. */
export function isSingle(ref: Ref | undefined, analysis: ShapeAnalysis): boolean {
  const shape = ref ? analysis.shapeOf(ref) : [];
  return shape !== undefined && shape.length <= 1 && shape.every((size) => size === 1);
}

export function asDequantized(ref: Ref | undefined, { makerOf, analysis }: Rewriter): Dequantized | undefined {
  const node = makerOf(ref);
  if (node?.operator !== 'dequantize') return undefined;
  const [levels, scale, zeroPoint] = node.inputs as Ref[];
  const { axis, blockSize } = node.attributes as Granularity;
  if (!isByte(levels) || (zeroPoint && zeroPoint.dtype !== levels.dtype)) return undefined;
  const varying = [scale, zeroPoint].filter((each) => !isSingle(each, analysis));
  if (varying.length === 0) return { levels, scale, zeroPoint, axis: undefined };
  const areVectors = !blockSize && varying.every((each) => analysis.shapeOf(each)?.length === 1);
  return areVectors && axis !== undefined ? { levels, scale, zeroPoint, axis } : undefined;
}
