// The operators' parameter tables, for writing. They are stated apart from the reader's slots, so each checks the other.
import { binaryOperationOf, indicesTo } from '@tensel/ops/internal';
import {
  bool,
  byte,
  bytes,
  choice,
  type Field,
  float,
  floats,
  halves,
  int,
  ints,
  longs,
  string,
  strings,
  table,
  tables,
  union,
} from './flatbuffers-schema.ts';

const LAYOUTS = ['NCHW', 'NHWC', 'NC4HW4', 'NHWC4', 'UNKNOWN'] as const;
type Layout = (typeof LAYOUTS)[number];
export const layout = (slot: number, fallback?: Layout): Field<Layout> => choice(slot, LAYOUTS, fallback);

const SOURCES = ['caffe', 'tensorflow', 'tflite', 'onnx', 'torch'] as const;
export const source = (slot: number): Field<(typeof SOURCES)[number]> => choice(slot, SOURCES);

// biome-ignore format: the order is the numbering
const DATA_TYPES = [
  'invalid', 'float', 'double', 'int32', 'uint8', 'int16', 'int8', 'string', 'complex64', 'int64', 'bool', 'qint8',
  'quint8', 'qint32', 'bfloat16', 'qint16', 'quint16', 'uint16', 'complex128', 'half', 'resource', 'variant',
] as const;
type DataType = (typeof DATA_TYPES)[number];
const dataType = (slot: number, fallback?: DataType): Field<DataType> => choice(slot, DATA_TYPES, fallback, 'int');

// biome-ignore format: the order is the numbering
const UNARY_KINDS = [
  'ABS', 'NEG', 'FLOOR', 'CEIL', 'SQUARE', 'SQRT', 'RSQRT', 'EXP', 'LOG', 'SIN', 'COS', 'TAN', 'ASIN', 'ACOS', 'ATAN',
  'RECIPROCAL', 'LOG1P', 'BNLL', 'ACOSH', 'SINH', 'ASINH', 'ATANH', 'SIGN', 'ROUND', 'COSH', 'ERF', 'ERFC', 'ERFINV',
  'EXPM1', 'SIGMOID', 'TANH', 'HARDSWISH', 'GELU', 'GELU_STANDARD', 'SILU',
] as const;
const REDUCTION_KINDS = ['SUM', 'ASUM', 'SUMSQ', 'MEAN', 'MAXIMUM', 'MINIMUM', 'PROD', 'ANY', 'ALL'] as const;
const ELTWISE_KINDS = ['PROD', 'SUM', 'MAXIMUM', 'SUB'] as const;

/** The kinds of those operators that have several. */
export const operatorKinds: Readonly<Record<string, readonly string[]>> = {
  BinaryOp: indicesTo(64).flatMap((code) => binaryOperationOf(code) ?? []),
  Eltwise: ELTWISE_KINDS,
  Reduction: REDUCTION_KINDS,
  UnaryOp: UNARY_KINDS,
};

const PAD_MODES = ['CAFFE', 'VALID', 'SAME'] as const;
const POOL_KINDS = ['max', 'mean'] as const;

const blob = {
  dims: ints(0),
  layout: layout(1),
  dataType: dataType(2, 'float'),
  uint8s: bytes(3),
  int8s: bytes(4),
  int32s: ints(5),
  int64s: longs(6),
  float32s: floats(7),
  external: longs(9),
};

const view = { offset: int(0), stride: ints(1) };

export const tensorDescription = {
  blob: table(0, blob),
  index: int(1),
  regions: tables(3, { source: table(0, view), target: table(1, view), size: ints(2), origin: int(3) }),
  quantInfo: table(4, { scale: float(0), zero: float(1), min: float(2, -128), max: float(3, 127), type: dataType(4) }),
};

const layerNorm = {
  axis: ints(0),
  epsilon: float(1),
  gamma: floats(2),
  beta: floats(3),
  group: int(4, 1),
  external: longs(5),
  useRMSNorm: bool(6),
};

const convolutionCommon = {
  padX: int(0),
  padY: int(1),
  kernelX: int(2, 1),
  kernelY: int(3, 1),
  strideX: int(4, 1),
  strideY: int(5, 1),
  dilateX: int(6, 1),
  dilateY: int(7, 1),
  padMode: choice(8, PAD_MODES),
  group: int(9, 1),
  outputCount: int(10),
  inputCount: int(11),
  relu: bool(12),
  relu6: bool(13),
  pads: ints(14),
  outPads: ints(15),
  hasOutputShape: bool(16),
};

const convolution3DCommon = {
  dilates: ints(0),
  strides: ints(1),
  kernels: ints(2),
  pads: ints(3),
  padMode: choice(4, PAD_MODES),
  inputCount: int(5),
  outputCount: int(6),
  relu: bool(7),
  relu6: bool(8),
  group: int(9, 1),
};

const encodedWeights = {
  buffer: bytes(0),
  alpha: floats(1),
  type: int(2),
  quantScale: float(4),
  scaleIn: float(5),
  scaleOut: float(6),
  aMax: int(7),
  aMin: int(8),
  readType: int(9),
  hasScaleInt: bool(10),
  shapeInt32: bool(11),
  weightSize: int(12),
  index: ints(13),
  alphaHalves: halves(14),
  hasHalfAlpha: bool(15),
};

const int8Parameters = {
  weight: bytes(0),
  bias: ints(1),
  scale: floats(2),
  tensorScale: floats(3),
  zeroPoint: byte(6),
  outputZeroPoint: byte(7),
  clampMin: byte(8, -128),
  clampMax: byte(9, 127),
  outputDataType: dataType(11, 'int8'),
  floatZeros: floats(12),
};

/** What a command of a region loop can do. */
const commandTables = {
  BinaryOp: [6, { opType: int(0), activationType: int(2) }],
  MatMul: [25, { transposeA: bool(1), transposeB: bool(2) }],
  UnaryOp: [70, { opType: choice(0, UNARY_KINDS, 'ABS', 'int'), tableInt8: bytes(2) }],
} as const;

const regionCommand = {
  op: table(0, { main: union(2, commandTables), type: int(5) }),
  steps: ints(1),
  size: ints(2),
  indexes: ints(3),
  views: tables(4, view),
  fuse: int(5, -1),
  iterIndexes: ints(6),
};

const aliases = { names: strings(0) };
const attribute = { i: int(1), key: string(3), list: table(7, { i: ints(1) }) };

// biome-ignore format: a table to a line or two
export const parameterTables = {
  ...commandTables,
  ArgMax: [2, { outMaxVal: int(0), topK: int(1), axis: int(2), softmaxThreshold: int(3) }],
  Axis: [4, { axis: int(0) }],
  BatchNorm: [5, {
    channels: int(0), slope: floats(1), mean: floats(2), variance: floats(3), bias: floats(4), epsilon: float(7, 0.001),
  }],
  Blob: [7, blob],
  CastParam: [8, { to: dataType(1) }],
  Convolution2D: [9, {
    common: table(0, convolutionCommon), weight: floats(1), bias: floats(2), quanParameter: table(3, encodedWeights),
    symmetricQuan: table(4, int8Parameters), external: longs(6),
  }],
  Crop: [10, { axis: int(0, 2), offset: ints(1) }],
  CropAndResize: [11, { extrapolationValue: float(0), method: choice(1, ['linear', 'nearest']) }],
  Dequantize: [12, {
    inputQuantizedParam: table(0, { zeroPoint: int(0), scale: float(1) }),
    mode: choice(1, ['MIN_COMBINED', 'MIN_FIRST', 'SCALED']), modelFormat: choice(2, ['tensorflow', 'tflite']),
    type: dataType(3),
  }],
  DetectionOutput: [13, {
    classCount: int(0), nmsThreshold: float(1), keepTopK: int(3), confidenceThreshold: float(4),
    objectnessScore: float(9, 0.01),
  }],
  Eltwise: [14, { type: choice(0, ELTWISE_KINDS), coeff: floats(1) }],
  ExpandDims: [15, { axis: int(2) }],
  Flatten: [17, { axis: int(0), endAxis: int(1) }],
  InnerProduct: [20, { outputCount: int(0), weight: floats(3), bias: floats(4) }],
  Input: [21, { dims: ints(0), dataType: dataType(1, 'float'), layout: layout(2, 'NC4HW4') }],
  Interp: [22, {
    widthScale: float(0), heightScale: float(1), outputWidth: int(2), outputHeight: int(3), resizeType: int(4),
    alignCorners: bool(5), halfPixelCenters: bool(6), depthScale: float(11), outputDepth: int(12),
    widthOffset: float(7), heightOffset: float(8), ctm: byte(10),
  }],
  LRN: [23, { regionType: int(0), localSize: int(1), alpha: float(2), beta: float(3), bias: float(4, 1) }],
  LSTM: [24, { outputCount: int(0), weightI: table(3, blob), weightH: table(4, blob), bias: table(5, blob) }],
  Normalize: [27, { acrossSpatial: int(0), eps: float(2), scale: floats(3) }],
  PackParam: [28, { axis: int(1) }],
  Permute: [29, { dims: ints(0) }],
  Pool: [31, {
    padX: int(0), padY: int(1), isGlobal: bool(2), kernelX: int(3), kernelY: int(4), strideX: int(5), strideY: int(6),
    type: choice(7, POOL_KINDS), padType: choice(8, PAD_MODES), ceilModel: bool(10, true), pads: ints(11),
    countType: choice(12, ['default', 'include-padding', 'exclude-padding']),
  }],
  PRelu: [32, { slopeCount: int(0), slope: floats(1) }],
  PriorBox: [33, {
    minSizes: floats(0), maxSizes: floats(1), aspectRatios: floats(2), variances: floats(3), flip: bool(4),
    clip: bool(5), imageWidth: int(6), imageHeight: int(7), stepWidth: int(8), stepHeight: int(9), offset: float(10),
  }],
  ReductionParam: [50, { operation: choice(0, REDUCTION_KINDS), dim: ints(1), keepDims: bool(3) }],
  Relu: [51, { slope: float(0) }],
  Relu6: [52, { minValue: float(0), maxValue: float(1, 6) }],
  Reshape: [55, { dims: ints(0), dimType: layout(1) }],
  Resize: [56, { xScale: float(0), yScale: float(1) }],
  RoiParameters: [57, {
    pooledWidth: int(0), pooledHeight: int(1), spatialScale: float(2), samplingRatio: int(3, -1), aligned: bool(4),
    poolType: choice(5, POOL_KINDS, 'mean'), outputGrad: bool(6),
  }],
  Scale: [58, { channels: int(0), scale: floats(1), bias: floats(2), external: longs(3) }],
  Selu: [59, { scale: float(0), alpha: float(1) }],
  Slice: [61, {
    axis: int(0), slicePoints: ints(1), sourceType: source(2),
  }],
  SpaceBatch: [63, { blockShape: table(0, blob), padding: table(1, blob) }],
  SqueezeParam: [64, { dims: ints(0) }],
  StridedSliceParam: [65, {
    beginMask: int(2), endMask: int(3), ellipsisMask: int(4), newAxisMask: int(5), shrinkMask: int(6), fromType: int(7),
  }],
  TensorConvertInfo: [66, { source: layout(0), dest: layout(1) }],
  TopKV2: [68, { largest: bool(2, true) }],
  MomentsParam: [71, { dim: ints(0), keepDims: bool(1, true) }],
  RNNParam: [72, { numUnits: int(0), isBidirectional: bool(1), linearBeforeReset: bool(2), keepAllOutputs: bool(3) }],
  BatchMatMulParam: [73, { transposeA: bool(0), transposeB: bool(1) }],
  QuantizedFloatParam: [74, int8Parameters],
  DepthSpaceParam: [75, { blockSize: int(0), mode: choice(1, ['DCR', 'CRD']) }],
  EltwiseInt8: [76, {
    type: choice(0, ELTWISE_KINDS), first: table(1, int8Parameters), second: table(2, int8Parameters),
    output: table(3, int8Parameters),
  }],
  ReverseSequenceParam: [77, { batchDim: int(0), seqDim: int(1) }],
  Extra: [78, { type: string(0), attributes: tables(3, attribute) }],
  Pool3D: [79, {
    strides: ints(0), kernels: ints(1), pads: ints(2), type: choice(3, POOL_KINDS), padType: choice(4, PAD_MODES),
    isGlobal: bool(5),
  }],
  Convolution3D: [80, { common: table(0, convolution3DCommon), weight: floats(1), bias: floats(2) }],
  ELU: [81, { alpha: float(0) }],
  DetectionPostProcessParam: [82, {
    maxDetections: int(0), maxClassesPerDetection: int(1), scoreThreshold: float(3), iouThreshold: float(4),
    numClasses: int(5), useRegularNMS: bool(6), centerSizeEncoding: floats(7),
  }],
  OneHotParam: [83, { axis: int(1, -1) }],
  PadParam: [84, { mode: choice(0, ['constant', 'reflect', 'symmetric', 'edge']) }],
  WhileParam: [85, {
    condition: string(0), body: string(1), inputs: tables(2, aliases), outputs: strings(3), updates: tables(4, aliases),
  }],
  IfParam: [86, { whenTrue: string(0), whenFalse: string(1), inputs: tables(2, aliases), outputs: tables(3, aliases) }],
  RandomUniform: [87, { seed: int(0), seed2: int(1), type: dataType(2, 'float'), low: float(3), high: float(4, 1) }],
  LayerNorm: [88, layerNorm],
  TensorArray: [89, { dataType: dataType(3, 'float'), axis: int(4), keepDims: bool(5, true), newAxis: bool(6) }],
  GridSample: [91, {
    mode: choice(0, ['linear', 'nearest']), paddingMode: choice(1, ['zeros', 'border', 'reflection']),
    alignCorners: bool(2), backward: bool(3),
  }],
  LoopParam: [92, {
    tensorNumber: int(0), outputIndexes: ints(1), inputIndexes: ints(2), descriptions: tables(3, tensorDescription),
    parallel: bool(4, true), loopNumber: int(5), commands: tables(6, regionCommand),
    initCommands: tables(7, regionCommand),
  }],
  CumSum: [94, { exclusive: bool(0), reverse: bool(1) }],
  GroupNorm: [95, {
    epsilon: float(1), gamma: floats(2), beta: floats(3), group: int(4, 1), bSwish: int(5), external: longs(6),
  }],
  FmhaV2Param: [96, { heads: int(0) }],
  FmhcaParam: [97, { heads: int(0) }],
  AttentionParam: [98, {
    kvCache: bool(0, true), kvSharedLayer: string(1), kvSharedLayerIndex: int(3, -1), outputC4: bool(5),
    attnScale: float(6),
  }],
  StftParam: [99, { isOneSided: bool(2, true) }],
  ShapeParam: [101, { hasStart: bool(0), start: int(1), hasEnd: bool(2), end: int(3) }],
  RoPEParam: [102, {
    ropeCutHeadDim: int(0), numHead: int(1), kvNumHead: int(2), headDim: int(3), qNorm: table(4, layerNorm),
    kNorm: table(5, layerNorm),
  }],
} as const;
