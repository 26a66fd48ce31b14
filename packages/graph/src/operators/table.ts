import { attentionOperators } from './attention.ts';
import { controlOperators } from './control.ts';
import { convOperators } from './conv.ts';
import { convTransposeOperators } from './conv-transpose.ts';
import { elementwiseOperators } from './elementwise.ts';
import { indexingOperators } from './indexing.ts';
import { joiningOperators } from './joining.ts';
import { layoutOperators } from './layout.ts';
import { matmulOperators } from './matmul.ts';
import { normOperators } from './norm.ts';
import type { Signature } from './operator.ts';
import { planeOperators } from './planes.ts';
import { poolOperators } from './pool.ts';
import { quantizedOperators } from './quantized.ts';
import { rareSignatures } from './rare/signatures/table.ts';
import { reductionOperators } from './reduction.ts';
import { resizeOperators } from './resize.ts';
import { ropeOperators } from './rope.ts';
import { shapeOperators } from './shape.ts';
import { slicingOperators } from './slicing.ts';

/** Names each table, so that the published declarations keep their comments. */
type CommonOperators = typeof attentionOperators &
  typeof controlOperators &
  typeof convOperators &
  typeof convTransposeOperators &
  typeof elementwiseOperators &
  typeof indexingOperators &
  typeof joiningOperators &
  typeof layoutOperators &
  typeof matmulOperators &
  typeof normOperators &
  typeof planeOperators &
  typeof poolOperators &
  typeof quantizedOperators &
  typeof reductionOperators &
  typeof resizeOperators &
  typeof ropeOperators &
  typeof shapeOperators &
  typeof slicingOperators;

/** The operators whose code is always at hand. */
export const commonOperators: CommonOperators = {
  ...attentionOperators,
  ...controlOperators,
  ...convOperators,
  ...convTransposeOperators,
  ...elementwiseOperators,
  ...indexingOperators,
  ...joiningOperators,
  ...layoutOperators,
  ...matmulOperators,
  ...normOperators,
  ...planeOperators,
  ...poolOperators,
  ...quantizedOperators,
  ...reductionOperators,
  ...resizeOperators,
  ...ropeOperators,
  ...shapeOperators,
  ...slicingOperators,
};

export const signatures: CommonOperators & typeof rareSignatures = { ...commonOperators, ...rareSignatures };

export type OperatorName = keyof typeof signatures;
export type AttributesOf<Name extends OperatorName> =
  (typeof signatures)[Name] extends Signature<infer Attributes> ? Attributes : never;

export function signatureOf(name: OperatorName): Signature<unknown> {
  return signatures[name] as Signature<unknown>;
}
