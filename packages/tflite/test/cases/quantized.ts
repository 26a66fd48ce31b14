import { BOOL, type Cases, FLOAT, INT32, INTEGER, type Net, RELU, RELU6, strided, VALID } from './net.ts';

const int8 = (scale: number, zeroPoint = 0) => ({ type: 'int8', scale, zeroPoint });
const uint8 = (scale: number, zeroPoint: number) => ({ type: 'uint8', scale, zeroPoint });
const int16 = (scale: number) => ({ type: 'int16', scale });
const SCALES = [1 / 128, 1 / 200];

/** Weights for two channels, and a bias that counts in the units of the sums. */
function parameters(net: Net, x: number, shape: number[], axis = 0, biasType = 'int32'): number[] {
  const scale = SCALES.map((each) => each * (net.tensors[x].scale as number));
  return [
    net.weights(shape, { type: 'int8', scale: SCALES, axis }),
    net.tensor({ type: biasType, shape: [2], data: [900, -2000], scale }),
  ];
}

/** Two nibbles to a byte, the first in the low one. */
const nibbles = (levels: number[]) =>
  Uint8Array.from({ length: levels.length / 2 }, (_, index) => (levels[2 * index] & 15) | (levels[2 * index + 1] << 4));

/** Their integers may be one level from TFLite's. */
export const quantizedCases: Cases = {
  'int8 layers'(net) {
    const x = net.x([1, 3, 4, 2], int8(1 / 64, -3));
    const result = int8(1 / 24, 5);
    net.op('CONV_2D', [x, ...parameters(net, x, [2, 2, 3, 2])], { ...strided(2), activation: RELU }, result);
    net.op(
      'DEPTHWISE_CONV_2D',
      [x, ...parameters(net, x, [1, 2, 2, 2], 3)],
      { ...strided(1, 2), multiplier: 1, activation: RELU6 },
      result,
    );
    net.op('FULLY_CONNECTED', [x, ...parameters(net, x, [2, 8])], {}, result);
    net.op('BATCH_MATMUL', [x, x], { transposeA: true }, result);
    const [weights, bias] = parameters(net, x, [2, 1, 2, 2]);
    net.op('TRANSPOSE_CONV', [net.integers([1, 3, 4, 2]), weights, x, bias], strided(1), result);
  },
  'int8 between layers'(net) {
    const [x, y] = [net.x([1, 2, 2, 2], int8(1 / 64, -3)), net.x([2], int8(1 / 40, 20))];
    for (const type of ['ADD', 'MUL', 'SUB', 'PRELU']) net.op(type, [x, y], {}, int8(1 / 16, 1));
    for (const type of ['AVERAGE_POOL_2D', 'MAX_POOL_2D']) net.op(type, [x], { ...strided(1), height: 2, width: 2 });
    for (const type of ['HARD_SWISH', 'RELU']) net.op(type, [x], {}, int8(1 / 100, -90));
    net.op('MEAN', [x, net.integers([1, 2])], {}, int8(1 / 100, 7));
    net.op('LOGISTIC', [x], {}, int8(1 / 256, -128));
    net.op('SOFTMAX', [x], { beta: 1 }, int8(1 / 256, -128));
    net.op('PAD', [x, net.integers([0, 0, 0, 0, 1, 0, 0, 0], [4, 2])]);
    net.op('CONCATENATION', [x, x], { axis: 3 });
    net.op('RESIZE_BILINEAR', [x, net.integers([2, 4])], { isHalfPixel: true });
    net.op('GREATER', [x, y], {}, BOOL);
    net.op('ARG_MAX', [x, net.integers([3])], { type: INT32 }, INTEGER);
    net.op('QUANTIZE', [x], {}, uint8(1 / 64, 125));
    net.op('QUANTIZE', [net.x([6])], {}, int8(1 / 100, 3));
    // These take the levels as they are.
    net.op('RESHAPE', [x, net.integers([8])], {}, int8(1, 0));
    net.op('CAST', [x], {}, FLOAT);
    net.op('DEQUANTIZE', [net.op('GATHER', [y, net.integers([1, 0])])], {}, FLOAT);
  },
  'old uint8'(net) {
    const x = net.x([1, 3, 3, 2], uint8(1 / 128, 128));
    const layer = (type: string, shape: number[], options) => {
      const bias = net.tensor({ type: 'int32', shape: [2], data: [5000, -700], scale: 1 / 128 / 100 });
      return net.op(type, [x, net.weights(shape, uint8(1 / 100, 140)), bias], options, uint8(1 / 32, 100));
    };
    const sums = layer('CONV_2D', [2, 2, 2, 2], strided(1));
    layer('DEPTHWISE_CONV_2D', [1, 3, 3, 2], { ...strided(2), multiplier: 1, activation: RELU6 });
    layer('FULLY_CONNECTED', [2, 9], {});
    net.op('CONCATENATION', [sums, x], { axis: 3 });
  },
  'int16 activations'(net) {
    const x = net.x([1, 2, 3, 2], int16(2 ** -14));
    net.op('CONV_2D', [x, ...parameters(net, x, [2, 2, 2, 2], 0, 'int64')], strided(1, 1, VALID), int16(2 ** -10));
    net.op('ADD', [x, x], {}, int16(1 / 5000));
    net.op('DEQUANTIZE', [x], {}, FLOAT);
  },
  // TFLite rounds the input to 8 bits, and Tensel does not. These inputs lose nothing by that.
  'dynamic range'(net) {
    const x = net.x([1, 2, 2, 2], {}, [127, -127, 5, -60, 0, 99, 14, -3]);
    const weights = (shape: number[], axis = 0) => [
      net.weights(shape, { type: 'int8', scale: SCALES, axis }),
      net.weights([2]),
    ];
    net.op('CONV_2D', [net.x([1, 1, 2, 2], {}, [127, -128, 5, -60]), ...weights([2, 1, 2, 2])], strided(1));
    net.op('FULLY_CONNECTED', [x, ...weights([2, 8])]);
    net.op('FULLY_CONNECTED', [x, net.weights([2, 8], uint8(1 / 64, 0)), -1]);
    const table = {
      shape: [2, 8],
      type: 'int4',
      scale: SCALES,
      data: nibbles([7, -7, 3, 0, -1, 2, -5, 6, 1, 1, -2, 4, 0, -6, 5, 3]),
    };
    net.op('EMBEDDING_LOOKUP', [net.indices([1, 0]), net.tensor(table)], {}, FLOAT);
    net.op('EMBEDDING_LOOKUP', [net.indices([2]), net.weights([3, 2], int8(1 / 64))], {}, FLOAT);
  },
};
