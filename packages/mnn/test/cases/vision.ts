import type { MnnParameters } from '@tensel/testing/mnn-writer';
import type { Cases, Net } from './case.ts';

type Interp = NonNullable<MnnParameters['Interp']>;

const COORDINATES: Record<string, Interp> = {
  'no flags': {},
  alignCorners: { alignCorners: true },
  halfPixelCenters: { halfPixelCenters: true },
  'half-pixel': { ctm: 'half-pixel' },
  'pytorch-half-pixel': { ctm: 'pytorch-half-pixel', outputHeight: 1 },
  'tf-half-pixel': { ctm: 'tf-half-pixel-for-nn' },
};

const interpCases = ['nearest', 'bilinear', 'cubic', 'nearest-round'].flatMap((filter, index) =>
  Object.entries(COORDINATES).map(([name, mode]) => [
    `Interp ${filter} with ${name}`,
    (net: Net) =>
      net.op('Interp', [net.packed(1, 1, 3, 4)], {
        Interp: { resizeType: index + 1, outputHeight: 2, outputWidth: 7, ...mode },
      }),
  ]),
);

const linear = { Interp: { resizeType: 2, ctm: 'half-pixel' } } as const;
const gridSample = (GridSample: MnnParameters['GridSample']) => (net: Net) =>
  net.op('GridSample', [net.packed(1, 2, 4, 4), net.floats([0, 0, -0.5, 0.5, 1.4, -1.3, 0.3, 1], [1, 2, 2, 2])], {
    GridSample,
  });
const cropAndResize = (method: 'linear' | 'nearest', size: number[]) => (net: Net) =>
  net.op(
    'CropAndResize',
    [
      net.x([2, 4, 5, 1], 'NHWC'),
      net.floats([0, 0.125, 1, 0.875, 0.8, -0.2, 0.1, 0.7], [2, 4], 'NHWC'),
      net.integers([1, 0]),
      net.integers(size),
    ],
    { CropAndResize: { method, extrapolationValue: 9 } },
  );
const roiAlign = (poolType: 'mean' | 'max') => (net: Net) =>
  net.op('ROIAlign', [net.packed(2, 2, 4, 5), net.floats([1, 1, 0, 7, 5.5, 0, 2, 2, 3, 3], [2, 5])], {
    RoiParameters: { pooledHeight: 2, pooledWidth: 2, spatialScale: 0.5, poolType },
  });

function priorBox(net: Net, PriorBox: MnnParameters['PriorBox'] = {}): string {
  return net.op('PriorBox', [net.packed(1, 1, 1, 2), net.packed(1, 1, 10, 16)], {
    PriorBox: {
      minSizes: [6],
      maxSizes: [9],
      aspectRatios: [2, 1],
      flip: true,
      variances: [0.1, 0.1, 0.2, 0.2],
      offset: 0.5,
      ...PriorBox,
    },
  });
}

const detectionOutput =
  (keepTopK: number, isRefined = false) =>
  (net: Net) => {
    const scores = (length: number) => net.x([1, length, 1, 1], 'NC4HW4', 0.28, 0.5);
    const inputs = [net.packed(1, 32, 1, 1), scores(24), priorBox(net)];
    if (isRefined) inputs.push(scores(16), net.packed(1, 32, 1, 1));
    net.op('DetectionOutput', inputs, {
      DetectionOutput: { classCount: 3, nmsThreshold: 0.4, confidenceThreshold: 0.3, keepTopK, objectnessScore: 0.4 },
    });
  };

export const visionCases: Cases = {
  ...Object.fromEntries(interpCases),
  'Interp by stored scales': (net) =>
    net.op('Interp', [net.packed(1, 1, 3, 4)], { Interp: { resizeType: 2, heightScale: 1.5, widthScale: 0.7 } }),
  'Interp by given scales': (net) => net.op('Interp', [net.packed(1, 1, 3, 4), net.floats([1, 1, 1.5, 0.7])], linear),
  'Interp of NHWC to a given size': (net) =>
    net.op('Interp', [net.x([1, 2, 3, 2], 'NHWC'), net.integers([3, 2])], linear),
  'Interp of rank 3': (net) => net.op('Interp', [net.packed(1, 2, 3), net.integers([1, 2, 5])], linear),
  'Interp of rank 5': (net) =>
    net.op('Interp', [net.packed(1, 1, 2, 2, 2), net.integers([1, 1, 4, 2, 3])], { Interp: { resizeType: 1 } }),
  Resize: (net) => net.op('Resize', [net.packed(1, 1, 2, 3)], { Resize: { yScale: 2, xScale: 1.5 } }),
  'GridSample nearest at ties': gridSample({ mode: 'nearest' }),
  'GridSample told to reflect': gridSample({ paddingMode: 'reflection', alignCorners: true }),
  'CropAndResize bilinear': cropAndResize('linear', [2, 3]),
  'CropAndResize nearest': cropAndResize('nearest', [3, 4]),
  'CropAndResize to one row': cropAndResize('linear', [1, 3]),
  'ROIAlign with images in the rows': roiAlign('mean'),
  PriorBox: (net) => priorBox(net),
  'PriorBox with steps, clipped': (net) =>
    priorBox(net, {
      minSizes: [4, 8],
      maxSizes: undefined,
      flip: false,
      clip: true,
      stepWidth: 5,
      stepHeight: 3,
      imageWidth: 12,
      imageHeight: 9,
    }),
  'DetectionOutput at its limit': detectionOutput(3),
  'DetectionOutput under its limit': detectionOutput(20),
  'DetectionOutput of RefineDet': detectionOutput(3, true),
  DetectionPostProcess: (net) =>
    net.opAll(
      'DetectionPostProcess',
      [net.x([1, 8, 4]), net.x([1, 8, 4], 'NCHW', 0.28, 0.5), net.x([8, 4], 'NCHW', 0.1, 0.5)],
      {
        DetectionPostProcessParam: {
          maxDetections: 3,
          maxClassesPerDetection: 1,
          numClasses: 3,
          scoreThreshold: 0.3,
          iouThreshold: 0.4,
          centerSizeEncoding: [10, 10, 5, 5],
        },
      },
      { outputs: 4 },
    ),
  'NonMaxSuppressionV2 from TensorFlow': (net) =>
    net.op('NonMaxSuppressionV2', [net.x([8, 4]), net.x([8]), net.integers([5], []), net.floats([0.1], [])]),
};
