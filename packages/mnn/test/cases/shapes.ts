import type { MnnLayout, MnnParameters } from '@tensel/testing/mnn-writer';
import type { Cases, Net } from './case.ts';

const strided = (bounds: number[][], StridedSliceParam: MnnParameters['StridedSliceParam']) => (net: Net) =>
  net.op('StridedSlice', [net.x([2, 3, 4]), ...bounds.map((list) => net.integers(list))], { StridedSliceParam });
const slice = (Slice: MnnParameters['Slice'], outputs: number) => (net: Net) =>
  net.opAll('Slice', [net.x([1, 6])], { Slice: { axis: 1, ...Slice } }, { outputs });
const pad = (mode: 'reflect' | 'symmetric' | 'edge') => (net: Net) =>
  net.op('Padding', [net.x([2, 3]), net.integers([1, 0, 2, 1], [2, 2])], { PadParam: { mode } });
const blocks = (type: string, shape: number[], layout: MnnLayout, mode?: 'CRD') => (net: Net) =>
  net.op(type, [net.x(shape, layout)], { DepthSpaceParam: { blockSize: 2, mode } });
const blob = (dims: number[], int32s: number[]) => ({ dims, int32s, dataType: 'int32' as const });
const SpaceBatch = { blockShape: blob([2], [2, 2]), padding: blob([2, 2], [1, 0, 0, 2]) };
const scatter = (opType?: number) => (net: Net) =>
  net.op(
    'ScatterNd',
    [net.ints([2, 0, 2], [3, 1]), net.x([3, 2]), net.integers([4, 2]), ...(opType ? [net.x([4, 2])] : [])],
    opType === undefined ? undefined : { BinaryOp: { opType } },
  );

export const shapeCases: Cases = {
  'ConvertTensor ignores its source': (net) =>
    net.op('ConvertTensor', [net.x([1, 2, 2, 3], 'NHWC')], { TensorConvertInfo: { source: 'NCHW', dest: 'NC4HW4' } }),
  'ConvertTensor of low ranks': (net) => [[3], [2, 3]].map((shape) => net.convert(net.x(shape, 'NHWC'), 'NCHW')),
  'ConvertTensor of rank 3 to NHWC': (net) => net.convert(net.packed(1, 2, 3), 'NHWC'),
  'Shape of a packed tensor': (net) =>
    ['NHWC' as const, 'NCHW' as const].map((defaultLayout) =>
      net.op('Shape', [net.packed(1, 2, 3, 4)], undefined, { defaultLayout }),
    ),
  'Reshape through NHWC to stored sizes': (net) =>
    net.op('Reshape', [net.packed(1, 2, 2, 3)], { Reshape: { dims: [0, 3, -1, 1], dimType: 'NHWC' } }),
  'Reshape through NHWC to given sizes': (net) =>
    net.op('Reshape', [net.packed(1, 2, 2, 3), net.integers([1, -1, 1, 3])], { Reshape: { dimType: 'NHWC' } }),
  'Reshape of a packed tensor in NCHW': (net) =>
    net.op('Reshape', [net.packed(1, 2, 2, 3)], { Reshape: { dims: [0, -1, 2] } }),
  'Reshape to a size of 0 from TensorFlow': (net) =>
    net.op('Shape', [net.op('Reshape', [net.x([3, 0]), net.integers([0, 5], [2], 'NHWC')], { Reshape: {} })]),
  'Const that is packed': (net) =>
    net.op('ReLU', [
      net.op('Const', [], { Blob: { dims: [2, 5, 1, 2], layout: 'NC4HW4', float32s: net.values(32, 1, 2) } }),
    ]),
  'Flatten up to an axis': (net) => net.op('Flatten', [net.x([2, 1, 2, 3])], { Flatten: { axis: 1, endAxis: -1 } }),
  ExpandDims: (net) => [
    net.op('ExpandDims', [net.x([2])], { ExpandDims: { axis: -1 } }),
    net.op('ExpandDims', [net.x([2]), net.integers([0], [])], { ExpandDims: {} }),
  ],
  'Squeeze of all axes': (net) => net.op('Squeeze', [net.x([1, 2, 1])], { SqueezeParam: {} }),
  'Permute without an order': (net) => net.op('Permute', [net.x([2, 1, 3])], { Permute: {} }),
  'Pack and Unpack': (net) =>
    net.opAll(
      'Unpack',
      [net.op('Pack', [net.x([3]), net.x([3])], { PackParam: { axis: -1 } })],
      { Axis: {} },
      { outputs: 2 },
    ),
  'BroadcastTo from the front': (net) =>
    net.op('BroadcastTo', [net.x([2]), net.integers([2, 3])], { Axis: { axis: 1 } }),
  'Padding reflect': pad('reflect'),
  'Padding symmetric': pad('symmetric'),
  'Padding edge': pad('edge'),
  'DepthToSpace of NHWC': blocks('DepthToSpace', [1, 1, 2, 8], 'NHWC'),
  'DepthToSpace of NHWC, channels first': blocks('DepthToSpace', [1, 1, 2, 8], 'NHWC', 'CRD'),
  'SpaceToDepth of NHWC': blocks('SpaceToDepth', [1, 2, 4, 2], 'NHWC'),
  SpaceToBatchND: (net) => net.op('SpaceToBatchND', [net.packed(2, 2, 3, 2)], { SpaceBatch }),
  BatchToSpaceND: (net) => net.op('BatchToSpaceND', [net.packed(4, 2, 2, 2)], { SpaceBatch }),
  'SpaceToBatchND with sizes as inputs': (net) =>
    net.op('SpaceToBatchND', [net.packed(1, 2, 5), net.integers([3]), net.integers([0, 1], [1, 2])]),
  LinSpace: (net) => net.op('LinSpace', [net.x([]), net.x([]), net.integers([4], [])]),

  'StridedSlice with open ends': strided(
    [
      [1, 0, 0],
      [0, 2, 0],
      [1, 1, -2],
    ],
    { beginMask: 4, endMask: 5 },
  ),
  'StridedSlice with an ellipsis': strided(
    [
      [0, -1],
      [0, 0],
      [1, 1],
    ],
    { ellipsisMask: 1, shrinkMask: 2 },
  ),
  'StridedSlice with a new axis': strided(
    [
      [1, 0, 1],
      [2, 0, 3],
      [1, 1, 1],
    ],
    { newAxisMask: 2, shrinkMask: 1 },
  ),
  'StridedSlice that writes': (net) =>
    net.op(
      'StridedSlice',
      [
        net.x([3, 4]),
        ...[
          [1, 0],
          [3, 4],
          [1, 2],
        ].map((list) => net.integers(list)),
        net.x([2]),
      ],
      { StridedSliceParam: {} },
    ),
  'Slice at Caffe cuts': slice({ slicePoints: [1, 4] }, 3),
  'Slice by sizes with a rest': slice({ slicePoints: [1, -1, 2], sourceType: 'tensorflow' }, 3),
  'Slice into a number of parts': slice({ slicePoints: [3], sourceType: 'tensorflow' }, 2),
  'Slice into parts of a size': slice({ slicePoints: [2], sourceType: 'torch' }, 2),
  'SliceTf from the end': (net) => net.op('SliceTf', [net.x([3, 4]), net.integers([-2, 1]), net.integers([2, -1])]),
  'Crop with one offset': (net) =>
    net.op('Crop', [net.packed(1, 2, 4, 4), net.packed(1, 1, 2, 3)], { Crop: { offset: [1] } }),
  'Crop with an offset for each axis': (net) =>
    net.op('Crop', [net.packed(1, 3, 3, 4), net.packed(1, 2, 2, 2)], { Crop: { axis: 1, offset: [1, 0, 2] } }),
  'GatherV2 along a given axis': (net) =>
    net.op('GatherV2', [net.x([2, 3]), net.ints([2, 0], [1, 2]), net.integers([1], [])]),
  'ScatterNd into zeros': scatter(),
  'ScatterNd that adds': scatter(0),
  'ScatterNd that multiplies': scatter(2),
  OneHot: (net) =>
    net.op('OneHot', [net.ints([2, -1, 0]), net.integers([3], []), net.floats([5], []), net.floats([-1], [])], {
      OneHotParam: { axis: 0 },
    }),
  MatrixBandPart: (net) => net.op('MatrixBandPart', [net.x([3, 4]), net.integers([-1], []), net.integers([1], [])]),
  Reverse: (net) => net.op('Reverse', [net.x([2, 3]), net.integers([1])]),
  ReverseSequence: (net) =>
    net.op('ReverseSequence', [net.x([3, 2, 2]), net.integers([3, 3])], { ReverseSequenceParam: { batchDim: 1 } }),
  UnravelIndex: (net) => net.op('UnravelIndex', [net.ints([0, 7, 23]), net.integers([2, 3, 4])]),
  Unique: (net) => net.opAll('Unique', [net.ints([4, 1, 4, 9, 1])], undefined, { outputs: 4 }),
  Where: (net) => net.op('Where', [net.x([2, 3])], { Extra: {} }),
};
