import type { Ref } from '@tensel/graph';
import { FAR } from '@tensel/graph/internal';
import type { Conversions, OnnxNode } from '../node.ts';

/** To ONNX Runtime the largest int32 or int64 stands for the far end of an axis, also in a slice that goes backwards. */
function withOpenEnds(node: OnnxNode, inputs: Ref[]): Ref[] {
  const [, , given, , steps] = inputs;
  const known = steps?.constant?.data as ArrayLike<number> | undefined;
  if (!steps || (known && Array.from(known).every((step) => step > 0))) return inputs;
  const ends = node.cast(given, 'int64');
  const largest = node.builder.constant({ dtype: 'int64', shape: [], data: BigInt64Array.of(2n ** 63n - 1n) });
  const isOpen = node.and(node.less(steps, 0), node.or(node.equal(ends, FAR - 1), node.equal(ends, largest)));
  return inputs.with(2, node.where(isOpen, -FAR, ends));
}

// What older opsets held in attributes, later ones take as inputs.
export const layoutConversions: Conversions = {
  CenterCropPad(node, [x, wanted]) {
    const axes = node.numbers('axes');
    const shape = node.shape(x);
    const sizes = axes ? node.apply('gather', [shape, axes], { axis: 0 }) : shape;
    const growth = node.sub(node.cast(wanted, 'int64'), sizes);
    const before = node.div(growth, 2);
    return node.pad(x, node.apply('concat', [before, node.sub(growth, before)], { axis: 0 }), undefined, axes);
  },
  Concat: (node, inputs) => node.apply('concat', inputs, { axis: node.number('axis', node.opset < 4 ? 1 : undefined) }),
  Crop(node, [x]) {
    const [left, top, right, bottom] = node.numbers('border') ?? node.lacks('border');
    const sizes = node.numbers('scale');
    if (sizes) return node.slice(x, [top, left], [top + sizes[0], left + sizes[1]], [2, 3]);
    return node.pad(x, [-top, -left, -bottom, -right], undefined, [2, 3]);
  },
  DepthToSpace: (node, [x]) =>
    node.apply('depthToSpace', [x], {
      blockSize: node.number('blocksize'),
      channelsFirst: node.choice('mode', { DCR: false, CRD: true }),
    }),
  DynamicSlice: (node, inputs) => node.slice(...inputs),
  Expand: (node, inputs) => node.expand(...inputs),
  Flatten: (node, [x]) => node.apply('flatten', [x], { axis: node.number('axis', 1) }),
  Pad(node, [x, pads, value, axes]) {
    const mode = node.word('mode', 'constant', 'edge', 'reflect', 'wrap');
    return node.apply('pad', [x, node.numbers('pads') ?? pads, node.optionalNumber('value') ?? value, axes], { mode });
  },
  Reshape: (node, [x, shape]) =>
    node.apply('reshape', [x, node.numbers('shape') ?? shape], { zeroKeeps: !node.flag('allowzero') }),
  Slice: (node, inputs) =>
    node.apply(
      'slice',
      node.opset < 10
        ? [inputs[0], node.numbers('starts'), node.numbers('ends'), node.numbers('axes')]
        : withOpenEnds(node, inputs),
    ),
  SpaceToDepth: (node, [x]) => node.apply('spaceToDepth', [x], { blockSize: node.number('blocksize') }),
  Split(node, [x, sizes]) {
    const count = node.stored.outputs.length;
    if (node.number('num_outputs', count) !== count) node.refuse('num_outputs unlike its outputs');
    return node.applyAll('split', [x, node.numbers('split') ?? sizes], { axis: node.number('axis', 0), count });
  },
  /** ONNX Runtime takes an empty list of axes for none. */
  Squeeze(node, [x, given]) {
    const listed = node.numbers('axes');
    const count = listed?.length ?? given?.constant?.data.length;
    return node.squeeze(x, count === 0 ? undefined : (listed ?? given));
  },
  Tile: (node, inputs) => (node.opset < 6 ? node.refuse('an opset before 6') : node.tile(...inputs)),
  Transpose: (node, [x]) => node.transpose(x, node.numbers('perm')),
  Unsqueeze: (node, [x, axes]) => node.unsqueeze(x, node.numbers('axes') ?? axes),
};
