import type { MnnParameters } from '@tensel/testing/mnn-writer';
import type { Cases, Net } from './case.ts';

type Common = NonNullable<NonNullable<MnnParameters['Convolution2D']>['common']>;

function layer(net: Net, type: string, inputs: string[], given: Common): string {
  const common = { outputCount: 2, inputCount: 2, kernelY: 3, kernelX: 2, group: 1, ...given };
  const { outputCount, inputCount, kernelY, kernelX, group } = common;
  const weight = net.values((outputCount * inputCount * kernelY * kernelX) / group);
  return net.op(type, inputs, { Convolution2D: { common, weight, bias: net.values(outputCount) } });
}

const conv = (common: Common) => (net: Net) => layer(net, 'Convolution', [net.packed(1, 2, 5, 4)], common);
const deconv =
  (common: Common, type = 'Deconvolution') =>
  (net: Net) =>
    layer(net, type, [net.packed(1, 2, 2, 2)], { strideY: 2, strideX: 2, ...common });
const deconvTo = (common: Common, height: number, width: number) => (net: Net) => {
  const inputs = [net.packed(1, 2, 2, 2), net.integers([1, height, width, 2])];
  layer(net, 'Deconvolution', inputs, { strideY: 2, strideX: 2, hasOutputShape: true, ...common });
};
const pool =
  (Pool: MnnParameters['Pool'], shape = [1, 1, 5, 6]) =>
  (net: Net) =>
    net.op('Pooling', [net.packed(...shape)], { Pool: { kernelY: 3, kernelX: 3, strideY: 2, strideX: 2, ...Pool } });
const pool3D = (Pool3D: MnnParameters['Pool3D']) => (net: Net) =>
  net.op('Pooling3D', [net.packed(1, 1, 3, 3, 5)], {
    Pool3D: { kernels: [3, 3, 3], strides: [2, 2, 2], pads: [1, 1, 1], ...Pool3D },
  });
const layerNorm =
  (LayerNorm: MnnParameters['LayerNorm'], length = 0) =>
  (net: Net) => {
    const affine = length > 0 ? { gamma: net.values(length), beta: net.values(length) } : {};
    net.op('LayerNorm', [net.x([2, 4, 3])], { LayerNorm: { epsilon: 1e-3, ...affine, ...LayerNorm } });
  };
const lrn = (regionType: number, localSize: number) => (net: Net) =>
  net.op('LRN', [net.packed(1, 4, 2, 3)], { LRN: { regionType, localSize, alpha: 2, beta: 0.75, bias: 1.5 } });
const normalize = (acrossSpatial: number) => (net: Net) =>
  net.op('Normalize', [net.packed(2, 3, 2, 2)], { Normalize: { acrossSpatial, eps: 0.01, scale: net.values(3) } });
const window = { kernelY: 2, kernelX: 2, pads: [1, 0, 0, 1], strideY: 2 };

export const layerCases: Cases = {
  'Convolution with padX and padY': conv({ padY: 1, strideY: 2, relu: true }),
  'Convolution with pads over padX': conv({ padX: 3, pads: [2, 0, 0, 1], strideX: 2, strideY: 2, relu6: true }),
  'Convolution SAME with a stride': conv({ padMode: 'SAME', strideY: 2, strideX: 3 }),
  'Convolution VALID with dilation': conv({ padMode: 'VALID', dilateY: 2, dilateX: 2 }),
  'Convolution in groups': (net) => {
    const common = { outputCount: 4, inputCount: 2, group: 2, kernelX: 2 };
    net.op('Convolution', [net.packed(1, 4, 2, 3)], {
      Convolution2D: { common, weight: net.values(16), bias: net.values(4) },
    });
  },
  'Convolution of NHWC': (net) => layer(net, 'Convolution', [net.x([1, 4, 3, 2], 'NHWC')], {}),
  'Convolution of a matrix': (net) => layer(net, 'Convolution', [net.packed(3, 2)], { kernelY: 1, kernelX: 1 }),
  'Convolution with weights as inputs': (net) =>
    net.op('Convolution', [net.packed(1, 2, 3, 3), net.x([3, 2, 2, 2]), net.x([3])], {
      Convolution2D: { common: { kernelY: 2, kernelX: 2, outputCount: 3, inputCount: 2 } },
    }),
  'ConvolutionDepthwise with weights as inputs': (net) =>
    net.op('ConvolutionDepthwise', [net.packed(1, 2, 3, 3), net.x([2, 1, 2, 2]), net.x([2])], {
      Convolution2D: { common: { kernelY: 2, kernelX: 2, outputCount: 2, group: 2 } },
    }),
  Convolution3D: (net) => {
    const common = {
      kernels: [2, 2, 1],
      strides: [1, 2, 1],
      dilates: [1, 1, 1],
      pads: [0, 1, 0],
      outputCount: 2,
      inputCount: 2,
    };
    net.op('Convolution3D', [net.packed(1, 2, 3, 3, 2)], {
      Convolution3D: { common, weight: net.values(16), bias: net.values(2) },
    });
  },
  'Deconvolution with output padding': deconv({ pads: [1, 0, 1, 1], outPads: [1, 1], relu: true }),
  'Deconvolution SAME': deconv({ padMode: 'SAME', kernelY: 5, kernelX: 3 }),
  'Deconvolution SAME with a window under the stride': deconv({ padMode: 'SAME', kernelY: 1, kernelX: 1, strideY: 3 }),
  'Deconvolution SAME to a given shape': deconvTo({ padMode: 'SAME', kernelY: 4, kernelX: 3 }, 3, 4),
  'Deconvolution VALID to a given shape': deconvTo({ padMode: 'VALID' }, 6, 4),
  DeconvolutionDepthwise: deconv({ group: 2, padY: 1, kernelY: 4, dilateX: 2 }, 'DeconvolutionDepthwise'),
  Dilation2D: (net) => layer(net, 'Dilation2D', [net.packed(1, 2, 4, 3)], { padMode: 'SAME', inputCount: 1 }),
  Im2Col: (net) => net.op('Im2Col', [net.x([2, 2, 3, 2])], { Convolution2D: { common: window } }),
  Col2Im: (net) => net.op('Col2Im', [net.x([2, 4, 4]), net.integers([3, 2])], { Convolution2D: { common: window } }),
  InnerProduct: (net) =>
    net.op('InnerProduct', [net.packed(1, 4)], {
      InnerProduct: { outputCount: 3, weight: net.values(12), bias: net.values(3) },
    }),
  'MatMul with transposes and a bias': (net) =>
    net.op('MatMul', [net.x([3, 2]), net.x([4, 3]), net.x([4])], { MatMul: { transposeA: true, transposeB: true } }),
  'MatMul of two vectors': (net) => net.op('MatMul', [net.x([3]), net.x([3])], { MatMul: {} }),
  BatchMatMul: (net) =>
    net.op('BatchMatMul', [net.x([2, 2, 3]), net.x([1, 2, 3])], { BatchMatMulParam: { transposeB: true } }),

  'Pooling rounds up by default': pool({}),
  'Pooling rounding down': pool({ ceilModel: false, padX: 1 }),
  'Pooling with a last window on the padding': pool({ kernelY: 2, kernelX: 2, padY: 1, padX: 1 }),
  'Pooling 1x1 with stride 2': pool({ kernelY: 1, kernelX: 1 }),
  'Pooling with a window past the input': pool({ type: 'mean', kernelY: 7, kernelX: 9, padX: 1 }),
  'Pooling means count Caffe padding': pool({ type: 'mean', padY: 1, padX: 1 }),
  'Pooling means do not count pads': pool({ type: 'mean', pads: [1, 0, 2, 1] }),
  'Pooling means count pads on request': pool({ type: 'mean', pads: [1, 0, 2, 1], countType: 'include-padding' }),
  'Pooling means leave out padding on request': pool({ type: 'mean', padY: 1, padX: 1, countType: 'exclude-padding' }),
  'Pooling SAME': pool({ type: 'mean', padType: 'SAME' }),
  'Pooling VALID': pool({ padType: 'VALID' }),
  'Pooling of rank 3': pool({ kernelX: 1, strideX: 1, pads: [1, 1], padY: 1, ceilModel: false }, [1, 2, 7]),
  'Pooling of all of NHWC': (net) => net.op('Pooling', [net.x([2, 3, 2, 3], 'NHWC')], { Pool: { isGlobal: true } }),
  'Pooling3D max': pool3D({}),
  'Pooling3D mean': pool3D({ type: 'mean' }),
  'Pooling3D SAME': pool3D({ type: 'mean', padType: 'SAME', pads: [0, 0, 0] }),

  'LayerNorm over two axes': layerNorm({ axis: [1, 2] }, 12),
  'LayerNorm over a middle axis': layerNorm({ axis: [1] }, 4),
  'LayerNorm in groups': layerNorm({ group: 2 }),
  'LayerNorm as RMS norm': layerNorm({ axis: [-1], useRMSNorm: true }, 3),
  'LRN across channels': lrn(0, 3),
  'LRN within a channel': lrn(1, 3),
  'Normalize each pixel': normalize(0),
  'Normalize each image': normalize(1),
  'Scale without a bias': (net) =>
    net.op('Scale', [net.packed(2, 3, 2)], { Scale: { channels: 3, scale: net.values(3) } }),
  'Moments and InstanceNorm': (net) => {
    const x = net.packed(1, 4, 2, 2);
    const moments = net.opAll('Moments', [x], { MomentsParam: { dim: [2, 3] } }, { outputs: 2 });
    net.op('InstanceNorm', [x, ...moments], { BatchNorm: { channels: 4, slope: net.values(4), bias: net.values(4) } });
  },
  CosineSimilarity: (net) =>
    net.op('CosineSimilarity', [net.x([2, 3, 2, 2]), net.x([2, 3, 2, 2]), net.integers([1], [])]),
  'Softmax of packed channels': (net) => net.op('Softmax', [net.packed(1, 5, 2, 1)], { Axis: { axis: 1 } }),
};
