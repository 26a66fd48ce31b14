import { BOOL, type Cases, FLOAT, INT32, INT64, INTEGER, RELU, RELU6, strided, VALID } from './net.ts';

const csr = (segments: number[], indices: number[]) => ({
  isCompressed: true,
  segments: { int32: { values: segments } },
  indices: { uint8: { values: indices } },
});

export const layerCases: Cases = {
  convolutions(net) {
    const x = net.x([1, 3, 4, 2]);
    const conv = (type: string, shape: number[], outputs: number, options) =>
      net.op(type, [x, net.weights(shape), net.weights([outputs])], options);
    conv('CONV_2D', [2, 2, 3, 2], 2, { ...strided(2, 1), activation: RELU });
    conv('CONV_2D', [1, 1, 2, 2], 1, { ...strided(1, 1, VALID), dilationX: 2 });
    conv('CONV_2D', [2, 2, 2, 1], 2, strided(2));
    conv('DEPTHWISE_CONV_2D', [1, 2, 3, 4], 4, { ...strided(2, 3), multiplier: 0, activation: RELU6 });
    conv('DEPTHWISE_CONV_2D', [1, 2, 2, 2], 2, { ...strided(1, 1, VALID), multiplier: 1, dilationY: 2 });
    const padded = net.op('PAD', [x, net.integers([0, 0, 0, 1, 1, 0, 0, 0], [4, 2])], {}, { shape: [1, 4, 5, 2] });
    net.op('CONV_2D', [padded, net.weights([1, 3, 3, 2]), net.weights([1])], strided(1, 2, VALID));
  },
  'transposed convolutions'(net) {
    const x = net.x([1, 2, 2, 2]);
    const to = (sizes: number[]) => net.integers([1, ...sizes, 1]);
    net.op(
      'TRANSPOSE_CONV',
      [to([4, 3]), net.weights([1, 3, 4, 2]), x, net.weights([1])],
      { ...strided(2), activation: RELU },
      FLOAT,
    );
    net.op('TRANSPOSE_CONV', [to([5, 3]), net.weights([1, 2, 2, 2]), x], strided(2, 1, VALID), FLOAT);
  },
  'convolutions of volumes'(net) {
    const x = net.x([1, 2, 2, 3, 2]);
    const strides = { strideZ: 1, strideY: 2, strideX: 1 };
    net.op('CONV_3D', [x, net.weights([2, 1, 2, 2, 1]), net.weights([1])], { ...strides, dilationX: 2 });
    net.op('CONV_3D_TRANSPOSE', [net.integers([1, 2, 4, 3, 1]), net.weights([1, 3, 2, 1, 2]), x], strides, FLOAT);
  },
  pools(net) {
    const x = net.x([1, 3, 4, 2]);
    for (const type of ['AVERAGE_POOL_2D', 'L2_POOL_2D', 'MAX_POOL_2D'])
      net.op(type, [x], { ...strided(2), height: 2, width: 3 });
    net.op('MAX_POOL_2D', [x], { ...strided(1, 2, VALID), height: 3, width: 2, activation: RELU });
    net.op('LOCAL_RESPONSE_NORMALIZATION', [net.x([1, 1, 2, 4])], { radius: 1, bias: 2, alpha: 0.3, beta: 0.6 });
  },
  resizes(net) {
    const x = net.x([1, 2, 3, 1]);
    for (const options of [{}, { alignsCorners: true }, { isHalfPixel: true }]) {
      net.op('RESIZE_BILINEAR', [x, net.integers([3, 4])], options);
      net.op('RESIZE_NEAREST_NEIGHBOR', [x, net.integers([3, 5])], options);
      net.op('RESIZE_NEAREST_NEIGHBOR', [x, net.integers([2, 6])], options);
    }
    // In float32, 41 times 2 / 82 is less than 1.
    const long = net.op('RESIZE_NEAREST_NEIGHBOR', [net.x([1, 1, 2, 1], {}, [1, 2]), net.integers([1, 82])]);
    net.op('SLICE', [long, net.integers([0, 0, 40, 0]), net.integers([1, 1, 3, 1])]);
  },
  blocks(net) {
    const x = net.x([2, 2, 2, 1]);
    net.op('SPACE_TO_DEPTH', [x], { size: 2 });
    net.op('DEPTH_TO_SPACE', [net.x([1, 1, 2, 8])], { size: 2 });
    net.op('SPACE_TO_BATCH_ND', [x, net.integers([1, 3]), net.integers([0, 0, 1, 0], [2, 2])]);
    net.op('BATCH_TO_SPACE_ND', [x, net.integers([2, 1]), net.integers([1, 0, 0, 1], [2, 2])]);
  },
  products(net) {
    const x = net.x([2, 2, 3]);
    net.op('FULLY_CONNECTED', [x, net.weights([2, 6]), net.weights([2])], { activation: RELU });
    net.op('FULLY_CONNECTED', [x, net.weights([2, 3]), -1], { keepsRank: true });
    net.op('BATCH_MATMUL', [x, net.x([2, 1])], { transposeA: true });
    net.op('BATCH_MATMUL', [x, x], { transposeB: true });
    net.op('EMBEDDING_LOOKUP', [net.indices([2, 0]), net.weights([3, 2])], {}, FLOAT);
  },
  'along axes'(net) {
    const x = net.x([2, 2, 3]);
    for (const type of ['MEAN', 'SUM', 'REDUCE_MAX', 'REDUCE_MIN', 'REDUCE_PROD'])
      net.op(type, [x, net.integers([0, -1])]);
    net.op('MEAN', [x, net.integers([1], [])], { keepsAxes: true });
    net.op('SUM', [x, net.integers([])]);
    for (const type of ['REDUCE_ALL', 'REDUCE_ANY'])
      net.op(type, [net.x([3, 2], BOOL, [1, 1, 0, 1, 0, 0]), net.integers([1])]);
    net.op('ARG_MAX', [x, net.integers([-1])], { type: INT64 }, { type: 'int64' });
    net.op('ARG_MIN', [x, net.integers([1], [])], { type: INT32 }, INTEGER);
    net.op('CUMSUM', [x, net.integers([2], [])], { exclusive: true, reverse: true });
    net.op('SOFTMAX', [x], { beta: 0.5 });
    net.op('LOG_SOFTMAX', [x]);
    net.op('L2_NORMALIZATION', [net.x([2, 2], {}, [3, -4, 0, 0])]);
    net.opWithAll('TOPK_V2', [net.x([4], {}, [1, 3, 2, 3]), net.integers([3], [])], {}, [FLOAT, INTEGER]);
  },
  'half weights'(net) {
    const halves = (shape: number[]) => net.op('DEQUANTIZE', [net.weights(shape, { type: 'float16' })], {}, { shape });
    net.op('CONV_2D', [net.x([1, 2, 2, 2]), halves([2, 2, 2, 2]), halves([2])], strided(1));
  },
  'sparse weights'(net) {
    const dense = (shape: number[], data: number[], sparsity: object) =>
      net.op('NEG', [net.op('DENSIFY', [net.tensor({ shape, data, sparsity })])]);
    dense([3, 4], [1, 2, 3], { order: [0, 1], levels: [{ size: 3 }, csr([0, 2, 2, 3], [0, 3, 1])] });
    dense([2, 3], [1, 2], { order: [1, 0], levels: [csr([0, 2], [0, 2]), csr([0, 1, 2], [1, 0])] });
    const levels = [{ size: 2 }, csr([0, 1, 2], [1, 0]), { size: 2 }, { size: 3 }];
    dense([4, 6], net.values([12]), { order: [0, 1, 2, 3], blockAxes: [0, 1], levels });
  },
  spectra(net) {
    const spectrum = (x: number, lengths: number[]) =>
      net.op('RFFT2D', [x, net.integers(lengths)], {}, { type: 'complex64' });
    const frames = net.op('SQUEEZE', [spectrum(net.x([2, 1, 6]), [1, 8])], { axes: [-2] });
    const plane = spectrum(net.x([3, 5]), [4, 4]);
    const real = net.op('CAST', [net.x([2])], {}, { type: 'complex64' });
    for (const type of ['COMPLEX_ABS', 'REAL', 'IMAG'])
      for (const x of [frames, plane, real]) net.op(type, [x], {}, FLOAT);
  },
};
