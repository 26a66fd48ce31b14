import { messageOf, TenselError } from '@tensel/ops/internal';
import { describeOrigin, type GraphNode, type Origin, type Ref } from '../graph.ts';
import type { LoweredOperator } from '../operators/operator.ts';
import { operatorNamed } from '../operators/table.ts';
import type { Lowering, Value } from './lowering.ts';

export function isHostNode(node: GraphNode): boolean {
  return 'run' in operatorNamed(node.operator);
}

/** The error, with the node that met it named in its message. */
export function blame(origin: Origin, error: unknown): TenselError {
  const { code, missing } = error instanceof TenselError ? error : { code: 'invalid-input' as const, missing: [] };
  return new TenselError(code, `${describeOrigin(origin)}: ${messageOf(error)}`, { cause: error, missing });
}

export function lowerNode(plan: Lowering, node: GraphNode, valueFor: (ref: Ref) => Value): Value[] {
  plan.origin = node.origin;
  const { lower } = operatorNamed(node.operator) as LoweredOperator<unknown>;
  const results = lower(plan, node.inputs.map((ref) => ref && valueFor(ref)) as Value[], node.attributes);
  return node.outputs.map((ref, index) => plan.cast('storage' in results ? results : results[index], ref.dtype));
}
