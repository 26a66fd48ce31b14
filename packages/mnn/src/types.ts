// What the numbers of operators, data types and layouts stand for.

import { choose, type Table } from '@tensel/graph/internal/flatbuffers';
import { arrayTypes, type DType, unsupported } from '@tensel/ops/internal';

/** Runs of operator types with consecutive numbers, under the number of each run's first. */
const TYPE_RUNS: Record<number, string> = {
  0: `AbsVal QuantizedAdd ArgMax AsString InstanceNorm BatchToSpaceND Copy BinaryOp Bnll Cast Concat Const Convolution
ConvolutionDepthwise Crop CropAndResize ImageProcess Deconvolution DeconvolutionDepthwise Dequantize DetectionOutput
Dropout Eltwise ELU Unique Exp ExpandDims Fill Flatten Im2Col Gather GatherV2 Im2Seq InnerProduct Input Interp Log LRN
LSTM MatMul MoE NonMaxSuppression NonMaxSuppressionV2 Normalize Pack Padding Permute Pooling Power PReLU PriorBox
Proposal QuantizedAvgPool QuantizedBiasAdd QuantizedConcat QuantizedDepthwiseConv2D QuantizedLogistic
RasterAndInterpolate QuantizedMaxPool Texture RasterDiff QuantizedReshape QuantizedSoftmax QuantizeMaxMin QuantizeV2
Range Rank ReduceJoin Reduction ReLU ReLU6 RequantizationRange Requantize Reshape Resize RNN ROIPooling Scale Selu
Seq2Out Shape Sigmoid Size Slice SliceTf Softmax SpaceToBatchND SpatialProduct Col2Im Segment Squeeze StridedSlice
CastLike StringSplit StringToNumber TanH TfQuantizedConv2D Threshold Tile TopKV2 Transpose UnaryOp Unpack Where Moments
RNNSequenceGRU BatchMatMul Unsqueeze CosineSimilarity DepthToSpace SpaceToDepth ReverseSequence Pooling3D Convolution3D
MatrixBandPart GatherND DetectionPostProcess UnravelIndex ScatterNd OneHot BroadcastTo Dilation2D Interp3D`,
  128: `Raster ConvertTensor ArgMin LinSpace RandomUniform TensorArray TensorArraySize TensorArrayRead TensorArrayWrite
TensorArrayGather TensorArrayScatter TensorArraySplit TensorArrayConcat LSTMBlockCell Reverse ROIAlign RandomNormal
TensorArrayInsert TensorArrayErase EyeLike CumSum Det CumProd ScatterElements GatherElements Svd Histogram DynamicQuant
Stft`,
  256: `Plugin Select ZerosLike Broastcast SetDiff1D ReluGrad Identity PoolGrad SoftmaxGrad Conv2DBackPropFilter
TrainableParam BatchNorm ConvTranspose3D ZeroGrad`,
  299: 'Attention FmhaV2 Fmhca SeqLen2Spatial SplitGeLU GroupNorm LinearAttention RoPE FusedLinear GatedRMSNorm',
  512: 'Extra ConvInt8 Int8ToFloat DepthwiseConvInt8',
  517: 'FloatToInt8 EltwiseInt8',
  600: 'While If',
  603: 'LayerNorm GridSample',
};

export const typeNames: ReadonlyMap<number, string> = new Map(
  Object.entries(TYPE_RUNS).flatMap(([first, run]) =>
    run.split(/\s/).map((name, index) => [Number(first) + index, name]),
  ),
);

// biome-ignore format: a plain list
export enum DataType { invalid, float, int8 = 6, bool = 10, bfloat16 = 14, half = 19 }

/** By number, the type that MNN computes in: float32 for all floats, and int32 for int64 and bool. */
const COMPUTED_TYPES = (
  'invalid float32 float32 int32 uint8 int16 int8 string complex64 int32 int32 int8 uint8 int32 float32 int16 uint16 ' +
  'uint16 complex128 float32 resource variant'
).split(' ');

export function dtypeOf(code: number): DType {
  const name = choose('data type', code, COMPUTED_TYPES);
  return Object.hasOwn(arrayTypes, name) ? (name as DType) : unsupported(`the data type ${name}`);
}

export const LAYOUTS = ['NCHW', 'NHWC', 'NC4HW4', 'NHWC4', 'UNKNOWN'] as const;
export type Layout = (typeof LAYOUTS)[number];

export function layoutIn(table: Table, slot: number, fallback: Layout = 'NCHW'): Layout {
  return choose('layout', table.byte(slot, LAYOUTS.indexOf(fallback)), LAYOUTS);
}

export const isInt8Level = (value: number): boolean => Number.isInteger(value) && value >= -128 && value < 128;
