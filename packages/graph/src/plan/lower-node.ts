import { broadcastTo, isWhole, messageOf, operand, substitute, TenselError, takesEpilogue } from '@tensel/ops/internal';
import { type Activation, describeOrigin, type GraphNode, type Origin } from '../graph.ts';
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

export function lowerNode(plan: Lowering, node: GraphNode, inputs: (Value | undefined)[]): Value[] {
  const { activation, outputs } = node;
  const { lower } = operatorNamed(node.operator) as LoweredOperator<unknown>;
  const firstStep = plan.steps.length;
  plan.origins = [node.origin];
  const results = lower(plan, inputs as Value[], node.attributes);
  const values = outputs.map((ref, index) => plan.cast(Array.isArray(results) ? results[index] : results, ref.dtype));
  if (activation) values[0] = activate(plan, values[0], activation, plan.steps.length > firstStep);
  return values;
}

/** Goes into the epilogue of the node's last step where that makes all of the result, and else is a step of its own. */
function activate(plan: Lowering, result: Value, { expression, rank, origins }: Activation, hasSteps: boolean): Value {
  let value = result;
  while (value.shape.length < rank) value = broadcastTo(value, [1, ...value.shape]);
  const { steps } = plan;
  const last = steps[steps.length - 1];
  if (hasSteps && takesEpilogue(last) && last.output.storage === value.storage && isWhole(last.output)) {
    const { epilogue = { expression: operand(0, value.storage.type), operands: [] } } = last;
    last.epilogue = { expression: substitute(expression, [epilogue.expression]), operands: epilogue.operands };
    last.origins = origins;
    return value;
  }
  plan.origins = origins;
  return plan.compute(value.dtype, [value], (x) => substitute(expression, [x]));
}
