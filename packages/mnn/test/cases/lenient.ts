// Files that ONNX's rules would refuse, and rare operators. The results are worked out from MNN's CPU sources.
import { ADD, type Cases, type Net } from './case.ts';

type Result = [shape: number[], values: number[]];
export type WorkedCases = Record<string, [Cases[string], ...Result[]]>;

const floats = (net: Net, values: number[], shape = [values.length], layout?) =>
  net.given(shape, new Float32Array(values), layout);
/** The numbers from 1 on. */
const counting = (net: Net, shape: number[], layout?) =>
  floats(
    net,
    Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, index) => index + 1),
    shape,
    layout,
  );
/** The file does not state its rank. */
function unranked(net: Net, shape: number[]) {
  return net.op('Reshape', [counting(net, shape), net.ints(shape)], { Reshape: {} });
}

const scatterNd = (indices, indexShape, updateShape, opType?) => (net: Net) =>
  net.op(
    'ScatterNd',
    [net.ints(indices, indexShape), counting(net, updateShape), net.integers([3]), floats(net, [7, 8, 9])],
    opType === undefined ? undefined : { BinaryOp: { opType } },
  );
const scatterElements = (indices, updateShape) => (net: Net) =>
  net.op(
    'ScatterElements',
    [floats(net, [6, 7, 8, 9], [2, 2]), net.ints(indices, [2, 1]), counting(net, updateShape), net.integers([-1], [])],
    { BinaryOp: { opType: -1 } },
  );
const strided =
  (fromType, ...lists) =>
  (net: Net) =>
    net.op('StridedSlice', [counting(net, [2, 3]), ...lists.map((list) => net.integers(list))], {
      StridedSliceParam: { fromType },
    });
const sumOf = (net: Net, x, keepDims, ...given) =>
  net.op('Reduction', [x, ...given], {
    ReductionParam: { operation: 'SUM', keepDims, dim: given.length ? undefined : [0] },
  });
const oneDimensional = (type) => (net: Net) =>
  net.op(type, [counting(net, [1, 1, 3, 1], 'NC4HW4'), floats(net, [1, 10], [1, 1, 2])], {
    Convolution2D: { common: { kernelY: 2, outputCount: 1 } },
  });

const withSplit =
  (lengths, use, give = 'integers') =>
  (net: Net) => {
    const [handle, empty] = net.opAll('TensorArray', [net.integers([0], [])], { TensorArray: {} }, { outputs: 2 });
    const operands = [handle, counting(net, [2, 3]), net[give](lengths), empty];
    use(net, net.op('TensorArraySplit', operands, { TensorArray: { axis: 1 } }));
  };
function readParts(net: Net, parts) {
  for (const index of [0, 1]) net.op('TensorArrayRead', [parts, net.integers([index], []), parts]);
  net.op('TensorArraySize', [parts, parts]);
}
export const stackUnequalParts = withSplit([1, 2], (net, parts) =>
  net.op('TensorArrayConcat', [parts, parts], { TensorArray: { newAxis: true } }),
);

// biome-ignore format: a case to a line or a few
export const lenientCases: WorkedCases = {
  'Select of floats or an integer 0, as for Trilu': [
    (net) => net.op('Select', [net.ints([1, 0, 1, 1], [2, 2]), counting(net, [2, 2]), net.integers([0], [])]),
    [[2, 2], [1, 0, 3, 4]],
  ],
  'Select takes the bits of a constant': [
    (net) => {
      net.op('Select', [net.ints([1, 0]), net.integers([0x3fc00000], []), counting(net, [2])]);
      net.op('Select', [net.ints([1, 0]), net.ints([5, 6]), net.floats([2], [])]);
    },
    [[2], [1.5, 2]], [[2], [5, 0x40000000]],
  ],
  'ScatterNd with updates [1] for []': [scatterNd([1], [1], [1]), [[3], [7, 1, 9]]],
  'ScatterNd with updates [2, 1] for [2]': [scatterNd([2, 0], [2, 1], [2, 1]), [[3], [2, 8, 1]]],
  'ScatterNd with spare updates': [scatterNd([2, 0], [2, 1], [5], ADD), [[3], [9, 8, 10]]],
  'ScatterNd with no indices': [scatterNd([], [0, 1], [1]), [[3], [7, 8, 9]]],
  'ScatterNd drops an index out of range': [scatterNd([-1, 1, 3], [3, 1], [3]), [[3], [7, 2, 9]]],
  'ScatterNd drops coordinates out of range': [
    (net) => net.op('ScatterNd', [net.ints([1, 1, 0, 2, 2, 0], [3, 2]), counting(net, [3]), net.integers([2, 2])]),
    [[2, 2], [0, 0, 0, 1]],
  ],
  'ScatterElements reads its updates flat': [scatterElements([1, 0], [3]), [[2, 2], [6, 1, 2, 9]]],
  'ScatterElements drops an index out of range': [scatterElements([2, -1], [2, 1]), [[2, 2], [6, 7, 8, 2]]],
  'Reshape of an empty tensor': [
    (net) => net.op('Reshape', [counting(net, [0, 6]), net.integers([0, -1, 2])], { Reshape: {} }),
    [[0, 0, 2], []],
  ],
  'Pack of [] with [1], in both orders': [
    (net) => {
      const parts = [floats(net, [4], []), floats(net, [5])];
      for (const order of [parts, parts.toReversed()]) net.op('Pack', order, { PackParam: {} });
    },
    [[2], [4, 5]], [[2, 1], [5, 4]],
  ],
  'Concat of [2, 1, 1, 1] with [2, 2], in both orders': [
    (net) => {
      const parts = [counting(net, [2, 1, 1, 1]), unranked(net, [2, 2])];
      net.op('Concat', parts, { Axis: { axis: 1 } });
      net.op('Concat', parts.toReversed(), { Axis: { axis: -1 } });
    },
    [[2, 3, 1, 1], [1, 1, 2, 2, 3, 4]], [[2, 3], [1, 2, 1, 3, 4, 2]],
  ],
  'Concat of a vector with a scalar': [
    (net) => net.op('Concat', [counting(net, [2]), floats(net, [9], [])], { Axis: {} }),
    [[3], [1, 2, 9]],
  ],
  'Padding with spare amounts': [
    (net) => net.op('Padding', [counting(net, [2]), net.integers([1, 0, 5, 5], [2, 2])]),
    [[3], [0, 1, 2]],
  ],
  'Tile with spare repeats': [(net) => net.op('Tile', [unranked(net, [2]), net.ints([2, 7])]), [[4], [1, 2, 1, 2]]],
  'Permute with spare axes': [
    (net) => net.op('Permute', [counting(net, [2, 2])], { Permute: { dims: [1, 0, 2, 3] } }),
    [[2, 2], [1, 3, 2, 4]],
  ],
  'StridedSlice with spare ends and strides': [strided(0, [1], [2, 1, 1], [1, 1]), [[1, 3], [4, 5, 6]]],
  'StridedSlice with spare bounds': [strided(0, [0, 1, 0], [1, 3, 1], [1, 1, 1]), [[1, 2], [2, 3]]],
  'StridedSlice from ONNX with spare bounds': [strided(1, [0, 1, 0], [1, 3, 1]), [[1, 2], [2, 3]]],
  'StridedSlice from ONNX with spare axes': [strided(1, [2, 0], [3, 1, 1], [1, 2, 0], [1, 1, 1]), [[2, 1], [3, 6]]],
  'Reduction of a scalar along axis 0': [
    (net) => {
      for (const keepDims of [false, true]) sumOf(net, floats(net, [5], []), keepDims);
      sumOf(net, floats(net, [6], []), true, net.ints([0]));
      sumOf(net, unranked(net, [2, 2]), true);
    },
    [[], [5]], [[], [5]], [[], [6]], [[1, 2], [4, 6]],
  ],
  'Convolution with given weights of rank 3': [oneDimensional('Convolution'), [[1, 1, 2, 1], [21, 32]]],
  'Deconvolution with given weights of rank 3': [oneDimensional('Deconvolution'), [[1, 1, 4, 1], [1, 12, 23, 30]]],
  'Gather gives zeros for an index out of range': [
    (net) => {
      const x = counting(net, [2, 2]);
      net.op('Gather', [x, net.ints([1, -1, 2])]);
      net.op('GatherV2', [x, net.integers([-1], []), net.integers([0], [])]);
      net.op('GatherV2', [x, net.ints([7, 1], [1, 2]), net.ints([-1])]);
    },
    [[3, 2], [3, 4, 0, 0, 0, 0]], [[2], [0, 0]], [[2, 1, 2], [0, 2, 0, 4]],
  ],
  'GatherND and GatherElements give zeros for an index out of range': [
    (net) => {
      const x = counting(net, [2, 2]);
      net.op('GatherND', [x, net.ints([-1, 1], [2, 1])]);
      net.op('GatherND', [x, net.ints([1, 0, 2, 0], [2, 2])]);
      net.op('GatherElements', [x, net.ints([2, -1], [1, 2])]);
    },
    [[2, 2], [0, 0, 3, 4]], [[2], [3, 0]], [[1, 2], [0, 4]],
  ],
  'Where of an old file': [
    (net) => net.op('Where', [floats(net, [0, 1, -1, 1], [2, 2])]),
    [[4, 2], [0, 1, 1, 1, 0, 0, 0, 0]],
  ],
  'Squeeze with a stored empty list': [
    (net) => net.op('Squeeze', [counting(net, [1, 2, 1])], { SqueezeParam: { dims: [] } }),
    [[2], [1, 2]],
  ],
  'Interp of a matrix': [
    (net) => {
      for (const given of [net.integers([2, 4]), net.floats([2, 2])])
        net.op('Interp', [counting(net, [1, 2]), given], { Interp: { resizeType: 2, ctm: 4 } });
    },
    ...Array(2).fill([[2, 4], [1, 1.5, 2, 2, 1, 1.5, 2, 2]]),
  ],
  'TensorArraySplit with a shorter last part': [
    withSplit([2], readParts), [[2, 2], [1, 2, 4, 5]], [[2, 1], [3, 6]], [[1], [2]],
  ],
  'TensorArraySplit by lengths that a run gives': [
    withSplit([1, 2], readParts, 'ints'), [[2, 1], [1, 4]], [[2, 2], [2, 3, 5, 6]], [[1], [2]],
  ],
  'TensorArrayConcat of parts that differ': [
    withSplit([2], (net, parts) => net.op('TensorArrayConcat', [parts, parts], { TensorArray: { axis: 1 } })),
    [[2, 3], [1, 2, 3, 4, 5, 6]],
  ],
};

const PLANES = [1, 9, 2, 9, 3, 8, 6, 5, 4, 3, 2, 7];
const pooling =
  (Pool, layout = 'NC4HW4', shape = [1, 2, 2, 3]) =>
  (net: Net) =>
    net.opAll('Pooling', [floats(net, PLANES, shape, layout)], { Pool }, { outputs: 2 });
const WINDOW = { kernelX: 2, kernelY: 2, strideX: 2, strideY: 2 };

const dequantize =
  (dataType, Dequantize, ...range) =>
  (net: Net) => {
    const values = dataType === 'int8' ? { int8s: [-128, 0, 127] } : { uint8s: [0, 128, 255] };
    const levels = net.op('Const', [], { Blob: { dims: [3], dataType, ...values } });
    const ends = range.map((end) => floats(net, [end], []));
    net.op('Dequantize', [levels, ...ends], { Dequantize: { type: `q${dataType}`, ...Dequantize } });
  };

// biome-ignore format: a case to a line or a few
export const rareCases: WorkedCases = {
  'Pooling gives the first place of each maximum in its plane': [
    pooling(WINDOW), [[1, 2, 1, 2], [9, 8, 6, 7]], [[1, 2, 1, 2], [1, 5, 0, 5]],
  ],
  'Pooling gives places with padding': [
    pooling({ ...WINDOW, padX: 1, ceilModel: false }), [[1, 2, 1, 2], [9, 9, 6, 7]], [[1, 2, 1, 2], [3, 1, 0, 5]],
  ],
  'Pooling gives places in NHWC, with SAME padding': [
    pooling({ ...WINDOW, padType: 'SAME' }, 'NHWC', [1, 2, 3, 2]), [[1, 1, 2, 2], [6, 9, 3, 8]], [[1, 1, 2, 2], [3, 0, 2, 2]],
  ],
  'global Pooling gives places': [pooling({ isGlobal: true }), [[1, 2, 1, 1], [9, 7]], [[1, 2, 1, 1], [1, 5]]],
  'Dequantize from TFLite': [
    dequantize('uint8', { modelFormat: 'tflite', inputQuantizedParam: { zeroPoint: 100, scale: 0.5 } }),
    [[3], [-50, 14, 77.5]],
  ],
  'Dequantize MIN_COMBINED': [dequantize('int8', { mode: 'MIN_COMBINED' }, -0.5, 509.5), [[3], [-0.5, 255.5, 509.5]]],
  'Dequantize MIN_FIRST': [dequantize('uint8', { mode: 'MIN_FIRST' }, -3, 507), [[3], [-4, 252, 506]]],
  'Dequantize SCALED, signed': [dequantize('int8', { mode: 'SCALED' }, -256, 127), [[3], [-256, 0, 254]]],
  'Dequantize SCALED, unsigned': [dequantize('uint8', { mode: 'SCALED' }, -999, 510), [[3], [0, 256, 510]]],
  ROIPooling: [
    (net) => {
      const regions = floats(net, [1, 0, 0, 8, 4, 0, 3, 1, 20, 2], [2, 5]);
      const RoiParameters = { pooledHeight: 1, pooledWidth: 2, spatialScale: 0.5 };
      net.op('ROIPooling', [counting(net, [2, 1, 3, 5], 'NC4HW4'), regions], { RoiParameters });
    },
    [[2, 1, 1, 2], [28, 30, 10, 0]],
  ],
  Segment: [
    (net) => net.op('Segment', [counting(net, [4, 2]), net.ints([0, 0, 1, 3])]),
    [[4, 2], [2, 3, 5, 6, 0, 0, 7, 8]],
  ],
  SetDiff1D: [
    (net) => {
      net.opAll('SetDiff1D', [net.ints([5, 2, 9, 5, 2, 1]), net.ints([7, 2])], undefined, { outputs: 2 });
      net.op('SetDiff1D', [net.ints([3, 1]), net.ints([])]);
    },
    [[4], [5, 9, 5, 1]], [[4], [0, 2, 3, 5]], [[2], [3, 1]],
  ],
  Det: [(net) => net.op('Det', [floats(net, [1, 2, 3, 4, 0, 2, 3, 0, 1, 2, 2, 4], [3, 2, 2])]), [[3], [-2, -6, 0]]],
};
