import { toHalves } from '@tensel/formats';
import type { MnnParameters } from '@tensel/testing/mnn-writer';
import { ADD, type Cases, MUL, type Net } from './case.ts';

type Convolution = NonNullable<MnnParameters['Convolution2D']>;
type Encoding = NonNullable<Convolution['quanParameter']>;

const [OUTPUTS, DEPTH] = [3, 8];
const COUNT = OUTPUTS * DEPTH;
const common = { outputCount: OUTPUTS, inputCount: DEPTH };
const bytesOf = (data: ArrayBufferView) => new Uint8Array(data.buffer);

export function packFields(fields: number[], bits: number): number[] {
  const text = fields.map((field) => field.toString(2).padStart(bits, '0')).join('');
  return (text.match(/.{1,8}/g) ?? []).map((byte) => Number.parseInt(byte.padEnd(8, '0'), 2));
}

/** A table in descending order, since a reader has to sort it, and indices that visit all of it. */
function tabulated(size: number, count: number, step = 1): number[] {
  const table = Array.from({ length: size }, (_, index) => (size - 1 - index - (size >> 1)) * step);
  const indices = Array.from({ length: count }, (_, index) => (index * 37 + 5) % size);
  return [size % 256, ...table, ...packFields(indices, Math.max(1, Math.ceil(Math.log2(size))))];
}

const SHAPE = [2, OUTPUTS, 0, DEPTH, 0];
export const denseBuffer = (size: number, step?: number) =>
  Uint8Array.from([...SHAPE, ...tabulated(size, COUNT, step)]);
export const sparseBuffer = (gaps = [0, 3, 7, 1, 7, 5]) =>
  Uint8Array.from([...SHAPE, gaps.length, 0, 0, 0, 3, ...packFields(gaps, 3), ...tabulated(7, gaps.length)]);

export function pointwise(net: Net, convolution: Convolution, x = net.packed(1, DEPTH, 1, 2)): string {
  const bias = convolution.external ? undefined : net.values(OUTPUTS);
  return net.op('Convolution', [x], { Convolution2D: { common, bias, ...convolution } });
}

const scales = (net: Net, length: number) => net.values(length, 0.003, 0.02);
const ranges = (net: Net, blocks: number) =>
  scales(net, 2 * blocks).map((value, index) => (index % 2 ? value : -4 * value));
const encoded = (encoding: (net: Net) => Encoding) => (net: Net) =>
  pointwise(net, { quanParameter: { type: 1, quantScale: 1, ...encoding(net) } });

const bitCases = [2, 3, 4, 5, 6, 7, 8].map((bits) => [
  `weights of ${bits} bits with minimums, in blocks`,
  encoded((net) => ({ buffer: denseBuffer(2 ** bits), alpha: ranges(net, 6), readType: 6, aMin: -(2 ** (bits - 1)) })),
]);

function int8Chain(net: Net, zeroPoint: number, middle: (x: string) => string): void {
  const x = net.op('FloatToInt8', [net.packed(1, 4, 2, 2)], {
    QuantizedFloatParam: { tensorScale: [30, 40, 50, 90], zeroPoint },
  });
  net.op('Int8ToFloat', [middle(x)], { QuantizedFloatParam: { tensorScale: [0.5], zeroPoint } });
}

const convInt8 = (type: string, depth: number, relu: boolean) => (net: Net) =>
  int8Chain(net, 0, (x) =>
    net.op(type, [x], {
      Convolution2D: {
        common: { outputCount: 4, inputCount: 4, group: 4 / depth, kernelY: 3, kernelX: 3, padY: 1, padX: 1, relu },
        symmetricQuan: {
          weight: bytesOf(net.levels(36 * depth)),
          bias: [900, -500, 0, 70],
          scale: net.values(4, 1e-3, 5e-3),
        },
      },
    }),
  );

const grid = (net: Net, x: string, scale: number, zero = 0) =>
  net.describe(x, { quantInfo: { scale, zero, min: -127, max: 127, type: 'int8' } });

export const weightCases: Cases = {
  ...Object.fromEntries(bitCases),
  'weights with a scale for each channel': encoded((net) => ({ buffer: denseBuffer(256), alpha: scales(net, 3) })),
  'weights from a table of 5 values': encoded((net) => ({
    buffer: denseBuffer(5, 31),
    alpha: scales(net, 3),
    quantScale: 2,
  })),
  'weights whose lowest level is left out': encoded((net) => ({
    buffer: denseBuffer(256),
    alpha: ranges(net, 3),
    readType: 3,
  })),
  'weights with offsets for minimums': encoded((net) => ({
    buffer: denseBuffer(16),
    alpha: ranges(net, 3),
    readType: 3,
    aMin: 1,
  })),
  'weights with a shape of 32 bits': encoded((net) => ({
    buffer: [2, OUTPUTS, 0, 0, 0, DEPTH, 0, 0, 0, ...tabulated(16, COUNT)],
    alpha: scales(net, 3),
    shapeInt32: true,
  })),
  'weights with half scales': encoded((net) => ({
    buffer: denseBuffer(16),
    alphaHalves: toHalves(scales(net, 3)),
    hasHalfAlpha: true,
  })),
  'sparse weights': encoded((net) => ({ type: 2, buffer: sparseBuffer(), alpha: scales(net, 3) })),
  'sparse weights with minimums': encoded((net) => ({
    type: 2,
    buffer: sparseBuffer(),
    alpha: ranges(net, 3),
    readType: 3,
    aMin: -4,
  })),
  'sparse float weights': encoded((net) => ({
    type: 0,
    index: [1, 9, 10, 23],
    alpha: net.values(4),
    weightSize: COUNT,
  })),
  'half weights': encoded((net) => ({ type: 3, buffer: bytesOf(toHalves(net.values(COUNT))) })),
  'raw int8 weights': encoded((net) => ({ type: 4, buffer: bytesOf(net.levels(COUNT)), alpha: scales(net, 3) })),
  'early raw int8 weights': encoded((net) => ({
    type: 4,
    buffer: bytesOf(net.levels(COUNT)),
    alpha: ranges(net, 3),
    quantScale: 0,
  })),
  'weights that quantise their input': encoded((net) => ({
    buffer: denseBuffer(256),
    alpha: net.values(3, 1e-5, 1e-4),
    hasScaleInt: true,
    quantScale: 100,
    aMin: -127,
    aMax: 127,
  })),
  'external float weights': (net) => pointwise(net, { external: net.external(net.values(COUNT), net.values(3)) }),
  'external quantised weights': (net) =>
    pointwise(net, {
      quanParameter: { type: 1, quantScale: 1, hasHalfAlpha: true },
      external: net.external(denseBuffer(8), toHalves(scales(net, 6)), net.values(3), new Uint8Array()),
    }),
  'external Scale, LayerNorm and Const': (net) => {
    const constant = net.op('Const', [], { Blob: { dims: [2, 3], external: net.external(net.values(6)) } });
    const sum = net.binary(ADD, net.x([2, 3]), constant);
    const normal = net.op('LayerNorm', [sum], {
      LayerNorm: { axis: [-1], external: net.external(net.values(3), net.values(3)) },
    });
    net.op('Scale', [net.convert(normal, 'NC4HW4')], {
      Scale: { channels: 3, external: net.external(net.values(3), net.values(3)) },
    });
  },
  'a half Const': (net) =>
    net.binary(
      ADD,
      net.x([3]),
      net.op('Const', [], { Blob: { dims: [3], dataType: 'half', uint8s: bytesOf(toHalves(net.values(3))) } }),
    ),
  'a bfloat16 Const': (net) =>
    net.op(
      'Cast',
      [net.op('Const', [], { Blob: { dims: [2], dataType: 'bfloat16', uint8s: [0xc0, 0x3f, 0x20, 0xc1] } })],
      { CastParam: { to: 'float' } },
    ),

  'FloatToInt8 and back, with a zero point': (net) => int8Chain(net, 9, (x) => x),
  ConvInt8: convInt8('ConvInt8', 4, false),
  'DepthwiseConvInt8 with a ReLU': convInt8('DepthwiseConvInt8', 1, true),
  'ConvInt8 with float scales and zero points': (net) =>
    int8Chain(net, 9, (x) =>
      grid(
        net,
        net.op('ConvInt8', [grid(net, x, 0.02, 9)], {
          Convolution2D: {
            common: { outputCount: 3, inputCount: 4, kernelX: 2, padX: 1, relu: true },
            quanParameter: {
              type: 1,
              buffer: denseBuffer(256),
              alpha: scales(net, 3),
              quantScale: 1,
              scaleIn: 0.02,
              scaleOut: 0.07,
            },
            symmetricQuan: { zeroPoint: 9, outputZeroPoint: -20 },
            bias: net.values(3),
          },
        }),
        0.07,
        -20,
      ),
    ),
  EltwiseInt8: (net) =>
    int8Chain(net, 0, (x) => {
      const [first, second, output] = [0, 1, 2].map(() => ({ tensorScale: net.values(4, 0.1, 0.6) }));
      return net.op('EltwiseInt8', [x, x], { EltwiseInt8: { type: 'SUM', first, second, output } });
    }),
  'a model quantised throughout': (net) => {
    const x = grid(net, net.packed(1, DEPTH, 1, 2), 0.01, 5);
    const [a, b] = [0.03, 0.06].map((scaleOut) => {
      const quanParameter = {
        type: 1,
        buffer: denseBuffer(256),
        alpha: scales(net, 3),
        quantScale: 1,
        scaleIn: 0.01,
        scaleOut,
      };
      return grid(net, pointwise(net, { quanParameter, symmetricQuan: {} }, x), scaleOut, -3);
    });
    net.op('Sigmoid', [net.binary(MUL, grid(net, net.binary(ADD, a, b), 0.1), net.floats([0.2], []))]);
  },
};
