// The operators that scale, fill in, pick and join features.
import type { Ref } from '@tensel/graph';
import { invalidModel, isFloat } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../../node.ts';
import { checkLength, constantOf, integerOf, integersOf, numbersOf } from './lists.ts';
import { asRows, columnsOf, sideBySide } from './scores.ts';

function normOf(node: OnnxNode, x: Ref): Ref {
  const sumOf = (terms: Ref): Ref => node.reduce(terms, [-1], 'sum', true);
  return node.choice('norm', {
    // The largest value and not the largest size, and never NaN.
    MAX: () => node.reduce(node.where(node.isNaN(x), -Infinity, x), [-1], 'max', true),
    L1: () => sumOf(node.abs(x)),
    L2: () => node.sqrt(sumOf(node.square(x))),
  })();
}

export const featureConversions: Conversions = {
  ArrayFeatureExtractor: (node, [x, indices]) =>
    asRows(node, node.apply('gather', [x, node.reshape(indices, [-1])], { axis: -1 }), x.dtype),
  Binarizer: (node, [x]) => node.cast(node.greater(x, node.number('threshold', 0)), x.dtype),
  /** An input with more features than its size is cut, and one with fewer is filled with zeros. */
  FeatureVectorizer(node, inputs) {
    const sizes = node.numbers('inputdimensions') ?? node.lacks('inputdimensions');
    checkLength('inputdimensions', sizes, inputs.length);
    if (sizes.some((size) => size < 0)) invalidModel('inputdimensions has a negative size');
    const parts = inputs.map((x, index) => {
      const rows = node.apply('flatten', [asRows(node, x)], { axis: 1 });
      return columnsOf(node, node.pad(rows, [0, 0, 0, sizes[index]]), 0, sizes[index]);
    });
    return sideBySide(node, parts);
  },
  Imputer(node, [x]) {
    const floats = [numbersOf(node, 'imputed_value_floats'), node.number('replaced_value_float', 0)] as const;
    const integers = [integersOf(node, 'imputed_value_int64s'), integerOf(node, 'replaced_value_int64', 0n)] as const;
    const [values, replaced] = isFloat(x.dtype) ? floats : integers;
    if (values.length === 0) invalidModel(`it has no values to impute for ${x.dtype}`);
    const isMissing = Number.isNaN(replaced) ? node.isNaN(x) : node.equal(x, constantOf(node, x.dtype, [replaced], []));
    return node.where(isMissing, constantOf(node, x.dtype, values), x);
  },
  Normalizer(node, [given]) {
    const x = node.cast(given, 'float32');
    const norm = normOf(node, x);
    return node.where(node.equal(norm, 0), x, node.div(x, norm));
  },
  Scaler(node, [x]) {
    const dtype = x.dtype === 'float64' ? x.dtype : 'float32';
    const [offsets, scales] = [numbersOf(node, 'offset'), numbersOf(node, 'scale')];
    if (scales.length === 0) node.lacks('scale');
    checkLength('offset', offsets, scales.length);
    const centred = node.sub(node.cast(x, dtype), constantOf(node, dtype, offsets));
    return node.cast(node.mul(centred, constantOf(node, dtype, scales)), 'float32');
  },
};
