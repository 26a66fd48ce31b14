import type { ForestStep } from '@tensel/ir/internal';
import { invalidInput } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { expectRank } from '../layout.ts';

/** The trees read the first `featureCount` features, and vote for `width` columns. */
type ForestAttributes = Pick<ForestStep, 'operation' | 'visits'> & { featureCount: number; width: number };

/** Its inputs are those of the step. */
export function forest(
  plan: Lowering,
  [x, ...tables]: TensorView[],
  { operation, visits, featureCount, width }: ForestAttributes,
): TensorView {
  expectRank(x, 2, 2);
  const [rows, given] = x.shape;
  if (given < featureCount) invalidInput(`the trees read ${featureCount} features, but a row has ${given}`);
  const { format, type } = x.storage;
  const features = format === type ? plan.dense(x) : plan.copy(x, type);
  const output = plan.allocate(x.dtype, [rows, width]);
  plan.emit({ kind: 'forest', inputs: [features, ...tables], output, operation, visits });
  return output;
}
