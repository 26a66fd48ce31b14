import type { GraphNode } from '../graph.ts';
import { attentionOperators } from './attention.ts';
import { controlOperators } from './control.ts';
import { convOperators } from './conv.ts';
import { convTransposeOperators } from './conv-transpose.ts';
import { detectionOperators } from './detection.ts';
import { einsumOperators } from './einsum.ts';
import { elementwiseOperators } from './elementwise.ts';
import { fourierOperators } from './fourier.ts';
import { gridSampleOperators } from './grid-sample.ts';
import { indexingOperators } from './indexing.ts';
import { joiningOperators } from './joining.ts';
import { layoutOperators } from './layout.ts';
import { matmulOperators } from './matmul.ts';
import { normOperators } from './norm.ts';
import type { Operator } from './operator.ts';
import { patchOperators } from './patches.ts';
import { planeOperators } from './planes.ts';
import { poolOperators } from './pool.ts';
import { quantizedOperators } from './quantized.ts';
import { randomOperators } from './random.ts';
import { recurrentOperators } from './recurrent.ts';
import { reductionOperators } from './reduction.ts';
import { regionOperators } from './regions.ts';
import { resizeOperators } from './resize.ts';
import { roiAlignOperators } from './roi-align.ts';
import { selectionOperators } from './selection.ts';
import { shapeOperators } from './shape.ts';
import { slicingOperators } from './slicing.ts';

export const operators = {
  ...attentionOperators,
  ...controlOperators,
  ...convOperators,
  ...convTransposeOperators,
  ...detectionOperators,
  ...einsumOperators,
  ...elementwiseOperators,
  ...fourierOperators,
  ...gridSampleOperators,
  ...indexingOperators,
  ...joiningOperators,
  ...layoutOperators,
  ...matmulOperators,
  ...normOperators,
  ...patchOperators,
  ...planeOperators,
  ...poolOperators,
  ...quantizedOperators,
  ...randomOperators,
  ...recurrentOperators,
  ...reductionOperators,
  ...regionOperators,
  ...resizeOperators,
  ...roiAlignOperators,
  ...selectionOperators,
  ...shapeOperators,
  ...slicingOperators,
};

export type OperatorName = keyof typeof operators;
export type AttributesOf<Name extends OperatorName> =
  (typeof operators)[Name] extends Operator<infer Attributes> ? Attributes : never;

export function operatorNamed(name: string): Operator<unknown> {
  return operators[name as OperatorName] as Operator<unknown>;
}

/** Whether it becomes steps of a plan, rather than running between stages. */
export function isLowered(node: GraphNode): boolean {
  return 'lower' in operatorNamed(node.operator);
}
