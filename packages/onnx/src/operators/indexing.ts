import type { AttributesOf, Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

const scattering = (node: OnnxNode): AttributesOf<'scatterND'> => ({
  operation: node.choice('reduction', { none: 'replace', add: 'sum', mul: 'product', max: 'max', min: 'min' }),
});

const scatterElements: Conversion = (node, inputs) =>
  node.apply('scatterElements', inputs, { ...scattering(node), axis: node.number('axis', 0) });

/** The tensor and the axis to work along. Without one, the tensor is made a vector. */
function withAxis(node: OnnxNode, x: Ref): [Ref, number] {
  const axis = node.optionalNumber('axis');
  return axis === undefined ? [node.apply('reshape', [x, [-1]]), 0] : [x, axis];
}

/** How far each element lies above the diagonal of the last two axes. */
function diagonalOf(node: OnnxNode, x: Ref): Ref {
  const [column, row] = [-1, -2].map((axis) => node.apply('positions', [x], { axis }));
  return node.apply('sub', [column, row]);
}

function oneHot(node: OnnxNode, [given, givenDepth, values]: Ref[]): Ref {
  const depth = node.apply('reshape', [node.cast(givenDepth, 'int64'), []]);
  const signed = node.apply('unsqueeze', [node.cast(given, 'int64'), [-1]]);
  const isOld = node.opset < 11;
  const indices = isOld
    ? signed
    : node.apply('where', [node.apply('less', [signed, 0]), node.apply('add', [signed, depth]), signed]);
  const [off, on] = node.applyAll('split', [values], { axis: 0, count: 2 });
  const hot = node.apply('where', [node.apply('equal', [indices, node.apply('range', [0, depth, 1])]), on, off]);
  return node.apply('moveAxis', [hot], { from: -1, to: node.number('axis', -1) });
}

function reverseSequence(node: OnnxNode, [x, lengths]: Ref[]): Ref {
  const axis = node.number('time_axis', 0);
  const time = node.apply('positions', [x], { axis });
  const limits = node.apply('alignWith', [lengths, x], { axis: node.number('batch_axis', 1) });
  const mirrored = node.apply('sub', [node.apply('sub', [limits, 1]), time]);
  const source = node.apply('where', [node.apply('less', [time, limits]), mirrored, time]);
  return node.apply('gatherElements', [x, node.apply('expand', [source, node.apply('shape', [x])])], { axis });
}

export const indexingConversions: Conversions = {
  Compress(node, [given, condition]) {
    const [x, axis] = withAxis(node, given);
    return node.apply('gather', [x, node.apply('squeeze', [node.apply('nonZero', [condition]), [0]])], { axis });
  },
  EyeLike: (node, [x]) =>
    node.cast(node.apply('equal', [diagonalOf(node, x), node.number('k', 0)]), node.dtype('dtype', x.dtype)),
  Gather: (node, inputs) => node.apply('gather', inputs, { axis: node.number('axis', 0) }),
  GatherElements: (node, inputs) => node.apply('gatherElements', inputs, { axis: node.number('axis', 0) }),
  GatherND: (node, inputs) => node.apply('gatherND', inputs, { batchAxes: node.number('batch_dims', 0) }),
  NonZero: (node, [x]) => node.apply('nonZero', [x]),
  OneHot: oneHot,
  ReverseSequence: reverseSequence,
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: (node, inputs) => node.apply('scatterND', inputs, scattering(node)),
  Trilu(node, [x, offset]) {
    const isKept = node.apply(node.flag('upper', true) ? 'greaterEqual' : 'lessEqual', [
      diagonalOf(node, x),
      offset ?? 0,
    ]);
    return node.apply('where', [isKept, x, 0]);
  },
  Unique(node, [given]) {
    const [x, axis] = withAxis(node, given);
    const slices = node.apply('moveAxis', [x], { from: axis, to: 0 });
    const results = node.applyAll('unique', [slices], { sorted: node.flag('sorted', true) });
    return [node.apply('gather', [x, results[0]], { axis }), ...results];
  },
};
