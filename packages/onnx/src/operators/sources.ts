// Operators that make tensors from attributes and shapes.
import type { Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

function integers(node: OnnxNode, name: string, field: number, isList: boolean): Ref | undefined {
  const message = node.attribute(name)?.message;
  const values: bigint[] = [];
  message?.eachInteger(field, (value) => values.push(BigInt(value)));
  const data = new BigInt64Array(isList ? values : [values[0] ?? 0n]);
  return message && node.builder.constant({ dtype: 'int64', shape: isList ? [data.length] : [], data });
}

const random =
  (distribution: 'uniform' | 'normal'): Conversion =>
  (node, [like]) => {
    const shape = like ? node.shape(like) : (node.numbers('shape') ?? []);
    const drawn = node.apply('random', [shape], { distribution, seed: node.optionalNumber('seed') });
    const shift = node.number(distribution === 'normal' ? 'mean' : 'low', 0);
    const scale = distribution === 'normal' ? node.number('scale', 1) : node.number('high', 1) - shift;
    return node.cast(node.affine(drawn, scale, shift), node.dtype('dtype', like?.dtype ?? 'float32'));
  };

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
  RandomNormal: random('normal'),
  RandomNormalLike: random('normal'),
  RandomUniform: random('uniform'),
  RandomUniformLike: random('uniform'),
  Range: (node, inputs) => node.range(...inputs),
  Shape: (node, [x]) => node.apply('shape', [x], { start: node.number('start', 0), end: node.optionalNumber('end') }),
  Size: (node, [x]) => node.size(x),
};
