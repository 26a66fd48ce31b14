// Operators that make tensors from attributes and shapes.
import type { Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';

function integers(node: OnnxNode, name: string, field: number, isList: boolean): Ref | undefined {
  const message = node.attribute(name)?.message;
  const values: bigint[] = [];
  message?.eachInteger(field, (value) => values.push(BigInt(value)));
  const data = new BigInt64Array(isList ? values : [values[0] ?? 0n]);
  return message && node.builder.constant({ dtype: 'int64', shape: isList ? [data.length] : [], data });
}

export const sourceConversions: Conversions = {
  Constant(node) {
    if (node.attribute('value_float')) return node.floats([node.number('value_float')], []);
    if (node.attribute('value_floats')) return node.floats(node.numbers('value_floats') ?? []);
    if (node.attribute('value_string') || node.attribute('value_strings')) node.refuse('strings');
    return (
      node.tensor('value') ??
      node.tensor('sparse_value') ??
      integers(node, 'value_int', 3, false) ??
      integers(node, 'value_ints', 8, true) ??
      node.lacks('value')
    );
  },
  ConstantOfShape: (node, [shape]) => node.expand(node.reshape(node.tensor('value') ?? node.floats([0]), []), shape),
  Range: (node, inputs) => node.range(...inputs),
  Shape: (node, [x]) => node.apply('shape', [x], { start: node.number('start', 0), end: node.optionalNumber('end') }),
  Size: (node, [x]) => node.size(x),
};
