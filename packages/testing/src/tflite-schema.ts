// The tables of a TFLite file, as far as the tests write them.
import {
  bool,
  byte,
  bytes,
  type Field,
  floats,
  int,
  ints,
  long,
  longs,
  type Members,
  type Schema,
  string,
  table,
  tables,
  union,
} from './flatbuffers-schema.ts';

/** Fields in the order of their slots. They are integers, enums or flags unless they say otherwise, and always written. */
function fieldsOf(names: string): Schema {
  const fields = names.split(' ').map((field, slot) => {
    const [name, kind = 'int'] = field.split(':');
    return [name, { kind, slot, fallback: undefined } as Field];
  });
  return Object.fromEntries(fields);
}

const WINDOW = 'padding strideX strideY';
const CONV_3D = 'padding strideZ strideX strideY activation dilationZ dilationX dilationY';
const LSTM = 'activation cellClip:float projectionClip:float';

/** Operators, the tag of their table of options, and its fields. */
// biome-ignore format: a table to a line
const OPTIONS: [string, number, string][] = [
  ['CONV_2D', 1, `${WINDOW} activation dilationX dilationY`],
  ['DEPTHWISE_CONV_2D', 2, `${WINDOW} multiplier activation dilationX dilationY`],
  ['AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D', 5, `${WINDOW} width height activation`],
  ['SVDF', 6, 'rank activation'],
  ['RNN', 7, 'activation'],
  ['FULLY_CONNECTED', 8, 'activation weightsFormat keepsRank'],
  ['SOFTMAX', 9, 'beta:float'],
  ['CONCATENATION', 10, 'axis activation'],
  ['ADD', 11, 'activation'],
  ['L2_NORMALIZATION', 12, 'activation'],
  ['LOCAL_RESPONSE_NORMALIZATION', 13, 'radius bias:float alpha:float beta:float'],
  ['LSTM', 14, `${LSTM} isBasic`],
  ['RESIZE_BILINEAR', 15, 'height width alignsCorners isHalfPixel'],
  ['RESHAPE', 17, 'shape:ints'],
  ['SPACE_TO_DEPTH', 19, 'size'],
  ['MUL', 21, 'activation'],
  ['GATHER', 23, 'axis batchAxes'],
  ['MEAN SUM REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD', 27, 'keepsAxes'],
  ['SUB', 28, 'activation'],
  ['DIV', 29, 'activation'],
  ['SQUEEZE', 30, 'axes:ints'],
  ['UNIDIRECTIONAL_SEQUENCE_RNN', 31, 'isTimeMajor activation'],
  ['STRIDED_SLICE', 32, 'beginMask endMask ellipsisMask newAxisMask shrinkMask isEndRelative'],
  ['SPLIT', 35, 'count'],
  ['ARG_MAX', 40, 'type'],
  ['TRANSPOSE_CONV', 49, `${WINDOW} activation`],
  ['SHAPE', 55, 'type'],
  ['ARG_MIN', 57, 'type'],
  ['FAKE_QUANT', 58, 'min:float max:float bits'],
  ['PACK', 59, 'count axis'],
  ['ONE_HOT', 61, 'axis'],
  ['UNPACK', 64, 'count axis'],
  ['BIDIRECTIONAL_SEQUENCE_LSTM', 69, `${LSTM} mergesOutputs isTimeMajor`],
  ['BIDIRECTIONAL_SEQUENCE_RNN', 70, 'isTimeMajor activation mergesOutputs'],
  ['UNIDIRECTIONAL_SEQUENCE_LSTM', 71, `${LSTM} isTimeMajor`],
  ['RESIZE_NEAREST_NEIGHBOR', 74, 'alignsCorners isHalfPixel'],
  ['LEAKY_RELU', 75, 'alpha:float'],
  ['MIRROR_PAD', 77, 'mode'],
  ['SPLIT_V', 79, 'count'],
  ['UNIQUE', 80, 'type'],
  ['REVERSE_SEQUENCE', 87, 'timeAxis batchAxis'],
  ['IF', 92, 'whenTrue whenFalse'],
  ['WHILE', 93, 'condition body'],
  ['DEPTH_TO_SPACE', 94, 'size'],
  ['BATCH_MATMUL', 101, 'transposeA transposeB'],
  ['CUMSUM', 102, 'exclusive reverse'],
  ['CALL_ONCE', 103, 'subgraph'],
  ['CONV_3D CONV_3D_TRANSPOSE', 106, CONV_3D],
  ['VAR_HANDLE', 111, 'container:string name:string'],
  ['BUCKETIZE', 115, 'boundaries:floats'],
  ['GELU', 116, 'isApproximate'],
];

export const optionTables: Members = Object.fromEntries(
  OPTIONS.flatMap(([types, tag, fields]) => types.split(' ').map((type) => [type, [tag, fieldsOf(fields)]])),
);

const indexList = (slot: number): Field =>
  union(slot, { int32: [1, { values: ints(0) }], uint8: [3, { values: bytes(0) }] });

const tensor = {
  shape: ints(0),
  type: byte(1),
  buffer: int(2),
  name: string(3),
  quantization: table(4, {
    scales: floats(2),
    zeroPoints: longs(3),
    details: union(5, { blockwise: [2, fieldsOf('scales zeroPoints blockSize')] }),
    axis: int(6),
  }),
  isVariable: bool(5),
  sparsity: table(6, {
    order: ints(0),
    blockAxes: ints(1),
    levels: tables(2, { isCompressed: bool(0), size: int(1), segments: indexList(3), indices: indexList(5) }),
  }),
  signature: ints(7),
  hasRank: bool(8),
};

const operator = {
  codeIndex: int(0),
  inputs: ints(1),
  outputs: ints(2),
  options: union(4, optionTables),
  customOptions: bytes(5),
  moreOptions: union(12, { STABLEHLO_COMPOSITE: [21, fieldsOf('name:string subgraph attributes:bytes')] }),
};

const signatureEntry = { name: string(0), tensor: int(1) };

export const tfliteSchema = {
  version: int(0),
  codes: tables(1, { shortCode: byte(0), customName: string(1), version: int(2, 1), code: int(3) }),
  subgraphs: tables(2, {
    tensors: tables(0, tensor),
    inputs: ints(1),
    outputs: ints(2),
    operators: tables(3, operator),
  }),
  buffers: tables(4, { data: bytes(0), offset: long(1), size: long(2) }),
  metadata: tables(6, { name: string(0), buffer: int(1) }),
  signatures: tables(7, {
    inputs: tables(0, signatureEntry),
    outputs: tables(1, signatureEntry),
    key: string(2),
    subgraph: int(4),
  }),
};
