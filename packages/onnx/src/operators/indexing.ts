import type { AttributesOf, Ref } from '@tensel/graph';
import { diagonalsOf, oneHot, reverseSequences } from '@tensel/graph/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

const scattering = (node: OnnxNode): AttributesOf<'scatterND'> => ({
  operation: node.choice('reduction', { none: 'replace', add: 'sum', mul: 'product', max: 'max', min: 'min' }),
});

const scatterElements: Conversion = (node, inputs) =>
  node.apply('scatterElements', inputs, { ...scattering(node), axis: node.number('axis', 0) });

/** The tensor and the axis to work along. Without one, the tensor is made a vector. */
function withAxis(node: OnnxNode, x: Ref): [Ref, number] {
  const axis = node.optionalNumber('axis');
  return axis === undefined ? [node.reshape(x, [-1]), 0] : [x, axis];
}

export const indexingConversions: Conversions = {
  Compress(node, [given, condition]) {
    const [x, axis] = withAxis(node, given);
    return node.apply('gather', [x, node.squeeze(node.nonZero(condition), [0])], { axis });
  },
  EyeLike: (node, [x]) =>
    node.cast(node.equal(diagonalsOf(node, x, 'int64'), node.number('k', 0)), node.dtype('dtype', x.dtype)),
  Gather: (node, inputs) => node.apply('gather', inputs, { axis: node.number('axis', 0) }),
  GatherElements: (node, inputs) => node.apply('gatherElements', inputs, { axis: node.number('axis', 0) }),
  GatherND: (node, inputs) => node.apply('gatherND', inputs, { batchAxes: node.number('batch_dims', 0) }),
  NonZero: (node, [x]) => node.nonZero(x),
  OneHot(node, [given, givenDepth, values]) {
    const depth = node.reshape(node.cast(givenDepth, 'int64'), []);
    const signed = node.cast(given, 'int64');
    const indices = node.opset < 11 ? signed : node.where(node.less(signed, 0), node.add(signed, depth), signed);
    const offAndOn = node.applyAll('split', [values], { axis: 0, count: 2 });
    return oneHot(node, [indices, depth, ...offAndOn], node.number('axis', -1));
  },
  ReverseSequence: (node, [x, lengths]) =>
    reverseSequences(node, x, lengths, node.number('batch_axis', 1), node.number('time_axis', 0)),
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: (node, inputs) => node.apply('scatterND', inputs, scattering(node)),
  Trilu(node, [x, offset]) {
    const isKept = node.apply(node.flag('upper', true) ? 'greaterEqual' : 'lessEqual', [
      diagonalsOf(node, x, 'int64'),
      offset ?? 0,
    ]);
    return node.where(isKept, x, 0);
  },
  Unique(node, [given]) {
    const [x, axis] = withAxis(node, given);
    const slices = node.moveAxis(x, axis, 0);
    const results = node.applyAll('unique', [slices], { sorted: node.flag('sorted', true) });
    return [node.apply('gather', [x, results[0]], { axis }), ...results];
  },
};
