import type { Ref } from '@tensel/graph';
import { constantRef } from '@tensel/graph/internal';
import { aligned, countIn, intsIn, type Table } from '@tensel/graph/internal/flatbuffers';
import { createConstant } from '@tensel/ir/internal';
import { arrayTypes, checkShape, formatShape, invalidModel, sizeOf, type TensorData } from '@tensel/ops/internal';
import type { Node, TaggedRef, Translator, Translators } from '../node.ts';
import { Blob, Random, Tag } from '../slots.ts';
import { DataType, dtypeOf, layoutIn } from '../types.ts';
import { copyHalves } from '../weights.ts';

const saturate = (value: number): number => Math.min(Math.max(value, -(2 ** 31)), 2 ** 31 - 1);

/** A bfloat16 is the upper half of a float32. */
function widenBrainFloats(node: Node, bytes: Uint8Array): Float32Array {
  const words = new Uint32Array(countIn(bytes, 2));
  node.defer(words.length, (start, end) => {
    for (let index = start; index < end; index++)
      words[index] = (bytes[2 * index] << 16) | (bytes[2 * index + 1] << 24);
  });
  return new Float32Array(words.buffer);
}

function valuesOf(node: Node, blob: Table, type: DataType): TensorData {
  const dtype = dtypeOf(type);
  const arrayType = arrayTypes[dtype] as Int32ArrayConstructor;
  const [bytes = blob.bytes(Blob.uint8s) ?? blob.bytes(Blob.int8s)] =
    node.translation.store.parts(blob, Blob.external) ?? [];
  if (!bytes) {
    if (dtype === 'float32') return blob.floats(Blob.float32s) ?? new Float32Array();
    const ints = blob.bytes(Blob.int32s, 4);
    return new arrayType(ints ? intsIn(ints) : (blob.longs(Blob.int64s)?.map(saturate) ?? []));
  }
  if (type === DataType.half) return copyHalves(node, bytes);
  if (type === DataType.bfloat16) return widenBrainFloats(node, bytes);
  return new arrayType(aligned(bytes, arrayType.BYTES_PER_ELEMENT));
}

export function constantOf(node: Node, blob: Table = invalidModel('one of its constants is missing')): Ref {
  const shape = [...(blob.ints(Blob.dims) ?? [])];
  checkShape(shape, 4);
  const type = blob.int(Blob.dataType, DataType.float);
  const data = valuesOf(node, blob, type);
  if (data.length < sizeOf(shape))
    invalidModel(`its ${data.length} values do not fill the shape ${formatShape(shape)}`);
  const take = (sizes: number[]): Ref => {
    const taken = data.subarray(0, sizeOf(sizes));
    if (type === DataType.half && taken instanceof Uint16Array)
      return constantRef('float32', sizes, createConstant('f16', taken));
    return node.builder.constant({ dtype: dtypeOf(type), shape: sizes, data: taken });
  };
  const [batch, channels, ...sizes] = shape;
  const packed = [Math.ceil(channels / 4), batch, sizeOf(sizes), 4];
  if (layoutIn(blob, Blob.layout) !== 'NC4HW4' || !(data.length >= sizeOf(packed))) return take(shape);

  // An NC4HW4 constant is stored as it lies in memory.
  return node.slice(node.reshape(node.transpose(take(packed), [1, 0, 3, 2]), shape.with(1, -1)), [0], [channels], [1]);
}

function constant(node: Node): TaggedRef {
  const blob = node.parameters(Tag.Blob);
  return { ref: constantOf(node, blob), layout: layoutIn(blob, Blob.layout) };
}

/** For a normal distribution, `low` is the mean and `high` the deviation. The numbers drawn are not MNN's. */
const random =
  (distribution: 'uniform' | 'normal'): Translator =>
  (node, shape) => {
    const fields = node.parameters(Tag.Random);
    const low = fields.float(Random.low);
    const high = fields.float(Random.high, 1);
    const seed = fields.int(Random.seed) || fields.int(Random.seed2) || undefined;
    const drawn = node.apply('random', [shape], { distribution, seed });
    const dtype = dtypeOf(fields.int(Random.type, DataType.float));
    return node.cast(node.affine(drawn, distribution === 'normal' ? high : high - low, low), dtype);
  };

export const constantTranslators: Translators = {
  Const: constant,
  RandomNormal: random('normal'),
  RandomUniform: random('uniform'),
  TrainableParam: constant,
};
