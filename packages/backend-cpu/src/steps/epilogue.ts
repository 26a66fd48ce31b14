// An epilogue, as kernels take it.
import { call, type Expression, flatten, operand, rebuild } from '@tensel/ops/internal';
import { floatBits } from '../wasm/encoding.ts';

/** The second argument of such a call, if it is a float32 constant of ordinary size. */
function constantOf(node: Expression, instruction: 'mul' | 'div'): number | undefined {
  if (node.kind !== 'call' || node.instruction !== instruction || node.args[1].kind !== 'literal') return undefined;
  const value = Number(node.args[1].value);
  return node.type === 'f32' && Math.abs(Math.log2(Math.abs(value))) < 20 ? value : undefined;
}

/** `x / a * b` as one product. It rounds no more often, and in a scaled hard swish the division is the dearest part. */
function mergeFactors(part: Expression): Expression {
  if (part.kind !== 'call') return part;
  const [inner] = part.args;
  const factor = constantOf(part, 'mul');
  const divisor = factor && constantOf(inner, 'div');
  return factor && divisor && inner.kind === 'call' ? call('mul', inner.args[0], factor / divisor) : part;
}

/** A float32 that was learnt or calibrated, as a round number is not. */
function isLayersOwn(part: Expression): part is Extract<Expression, { kind: 'literal' }> {
  return part.kind === 'literal' && part.type === 'f32' && Math.abs((8 * Number(part.value)) % 1) > 0;
}

/** Turns a layer's own numbers into operands from `firstIndex` on, so that layers that differ in no more share a kernel. */
export function withScalars(epilogue: Expression, firstIndex: number): [expression: Expression, bits: number[]] {
  const bits: number[] = [];
  const { nodes } = flatten(epilogue);
  if (!nodes.some(({ node }) => isLayersOwn(node) || constantOf(node, 'div'))) return [epilogue, bits];
  const expression = rebuild(rebuild(epilogue, mergeFactors), (part) =>
    isLayersOwn(part) ? operand(firstIndex + bits.push(floatBits(Number(part.value))) - 1, 'f32') : part,
  );
  return [expression, bits];
}
