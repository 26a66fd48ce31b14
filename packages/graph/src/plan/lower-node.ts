import {
  broadcastTo,
  isWhole,
  messageOf,
  operand,
  rearrange,
  sameLayout,
  substitute,
  TenselError,
  takesEpilogue,
} from '@tensel/ops/internal';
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

export function lowerNode(plan: Lowering, node: GraphNode, inputs: (Value | undefined)[], residual?: Value): Value[] {
  const { activation, outputs } = node;
  const { lower } = operatorNamed(node.operator) as LoweredOperator<unknown>;
  const firstStep = plan.steps.length;
  plan.origins = [node.origin];
  const results = lower(plan, inputs as Value[], node.attributes);
  if (!activation) {
    return outputs.map((ref, index) => plan.cast(Array.isArray(results) ? results[index] : results, ref.dtype));
  }
  const result = plan.cast(Array.isArray(results) ? results[0] : results, outputs[0].dtype);
  return [activate(plan, result, residual, activation, plan.steps.length > firstStep)];
}

/** Goes into the epilogue of the node's last step where that makes all of the result, and else is a step of its own. */
function activate(
  plan: Lowering,
  result: Value,
  residual: Value | undefined,
  { expression, rank, origins }: Activation,
  hasSteps: boolean,
): Value {
  let value = result;
  while (value.shape.length < rank) value = broadcastTo(value, [1, ...value.shape]);
  const { steps } = plan;
  const last = steps[steps.length - 1];
  const isMadeByLast = hasSteps && last.output.storage === value.storage && isWhole(last.output);
  if (isMadeByLast && takesEpilogue(last) && (!residual || sameLayout(residual, value))) {
    const { type } = value.storage;
    const terms = [last.epilogue?.expression ?? operand(0, type)];
    let operands = last.epilogue?.operands ?? [];
    if (residual) {
      operands = [...operands, rearrange(residual, last.output.shape, last.output.strides)];
      terms.push(operand(operands.length, type));
    }
    last.epilogue = { expression: substitute(expression, terms), operands };
    last.origins = origins;
    return value;
  }
  plan.origins = origins;
  return plan.compute(value.dtype, residual ? [value, residual] : [value], (...terms) => substitute(expression, terms));
}
