import type { Operand, Ref } from '@tensel/graph';
import {
  arrayTypes,
  checkShape,
  type DType,
  formatShape,
  invalidModel,
  sizeOf,
  type TensorData,
} from '@tensel/ops/internal';
import { aligned } from '../flatbuffers.ts';
import { dtypeOf, type Node, type Tagged, type Translator } from '../node.ts';
import type { ParametersOf } from '../parameters.ts';
import { halvesIn } from '../weights.ts';

type Blob = ParametersOf<'Blob'>;

const INT32_MAX = 2 ** 31 - 1;

function valuesOf(node: Node, blob: Blob): TensorData {
  const { dataType, float32s, int32s, int64s } = blob;
  const dtype = dtypeOf(dataType);
  const bytes = node.translation.store.parts(blob.external)?.[0] ?? blob.uint8s ?? blob.int8s;
  if (!bytes) {
    if (dtype === 'float32') return float32s ?? new Float32Array();
    const narrowed = int64s?.map((value) => Math.min(Math.max(value, -INT32_MAX - 1), INT32_MAX));
    return new (arrayTypes[dtype] as Int32ArrayConstructor)(int32s ?? narrowed ?? []);
  }
  if (dataType === 'half') return halvesIn(bytes);
  if (dataType === 'bfloat16') {
    return new Float32Array(Uint32Array.from(new Uint16Array(aligned(bytes, 2)), (high) => high << 16).buffer);
  }
  const arrayType = arrayTypes[dtype] as Int32ArrayConstructor;
  return new arrayType(aligned(bytes, arrayType.BYTES_PER_ELEMENT));
}

export function constantOf(node: Node, blob: Blob = invalidModel('one of its constants is missing')): Ref {
  const shape = [...(blob.dims ?? [])];
  checkShape(shape, 4);
  const data = valuesOf(node, blob);
  const take = (sizes: number[]): Ref => {
    if (data.length < sizeOf(sizes)) {
      invalidModel(`its ${data.length} values do not fill the shape ${formatShape(shape)}`);
    }
    return node.builder.constant({
      dtype: dtypeOf(blob.dataType),
      shape: sizes,
      data: data.subarray(0, sizeOf(sizes)),
    });
  };
  const [batch, channels, ...sizes] = shape;
  const packed = [Math.ceil(channels / 4), batch, sizeOf(sizes), 4];
  if (blob.layout !== 'NC4HW4' || !(data.length >= sizeOf(packed))) return take(shape);

  // An NC4HW4 constant is stored as it lies in memory.
  const padded = node.apply('reshape', [node.apply('transpose', [take(packed), [1, 0, 3, 2]]), shape.with(1, -1)]);
  return node.apply('slice', [padded, [0], [channels], [1]]);
}

export function filled(node: Node, value: number, dtype: DType, shape: Operand): Ref {
  return node.apply('expand', [node.cast(node.floats(Float32Array.of(value), []), dtype), shape]);
}

function constant(node: Node): Tagged {
  const blob = node.parameters('Blob');
  return { ref: constantOf(node, blob), layout: blob.layout };
}

/** For a normal distribution, `low` is the mean and `high` the deviation. The numbers drawn are not MNN's. */
const random =
  (distribution: 'uniform' | 'normal'): Translator =>
  (node, shape) => {
    const { seed, seed2, type, low, high } = node.parameters('RandomUniform');
    const drawn = node.apply('random', [shape], { distribution, seed: seed || seed2 || undefined });
    return node.cast(node.apply('affine', [drawn, distribution === 'normal' ? high : high - low, low]), dtypeOf(type));
  };

export const constantTranslators = {
  Const: constant,
  RandomNormal: random('normal'),
  RandomUniform: random('uniform'),
  TrainableParam: constant,
} satisfies Record<string, Translator>;
