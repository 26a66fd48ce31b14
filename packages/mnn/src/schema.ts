// The frame of an MNN file: the net, its subgraphs, operators and tensors.
import { byte, type Decoded, int, ints, string, strings, tables, union } from './flatbuffers.ts';
import { layout, parameterTables, source, tensorDescription } from './parameters.ts';

const op = {
  inputIndexes: ints(0),
  main: union(2, parameterTables),
  name: string(3),
  outputIndexes: ints(4),
  type: int(5),
  defaultLayout: layout(6, 'NHWC'),
  externalPath: string(7),
};

const subgraph = {
  name: string(0),
  inputs: ints(1),
  outputs: ints(2),
  tensorNames: strings(3),
  ops: tables(4, op),
  descriptions: tables(5, tensorDescription),
};

export const netSchema = {
  bizCode: string(0),
  descriptions: tables(1, tensorDescription),
  ops: tables(3, op),
  outputNames: strings(4),
  source: source(6),
  tensorNames: strings(7),
  /** 2 marks a static model, whose tensors all have a described shape. */
  usage: byte(9),
  subgraphs: tables(10, subgraph),
};

export type Op = Decoded<typeof op>;
export type Subgraph = Decoded<typeof subgraph>;
export type Net = Decoded<typeof netSchema>;
export type OpList = Pick<Net, 'ops' | 'tensorNames' | 'descriptions'>;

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

export function typeOf({ type }: Pick<Op, 'type'>): string {
  return typeNames.get(type) ?? `operator number ${type}`;
}
