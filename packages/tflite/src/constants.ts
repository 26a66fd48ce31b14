// Stored tensors to constants. Bytes that lie aligned in the file are not copied.
import type { GraphBuilder, Ref } from '@tensel/graph';
import { constantRef, PackedIntegers } from '@tensel/graph/internal';
import { countIn } from '@tensel/graph/internal/flatbuffers';
import {
  arrayTypes,
  checkShape,
  type DType,
  formatShape,
  invalidModel,
  quote,
  sizeOf,
  type TensorData,
} from '@tensel/ops/internal';
import type { StoredTensor } from './file.ts';
import { Tensor } from './slots.ts';
import { densify } from './sparse.ts';
import { dtypeOf } from './types.ts';

function checkLength({ name, shape }: StoredTensor, bytes: Uint8Array, bits: number): void {
  if (bytes.length !== Math.ceil((sizeOf(shape) * bits) / 8) || shape.some((size) => size < 0)) {
    invalidModel(`tensor ${quote(name)} has ${bytes.length} bytes, which do not fit its shape ${formatShape(shape)}`);
  }
}

function elementsIn(bytes: Uint8Array, dtype: DType): TensorData {
  const arrayType = arrayTypes[dtype] as Float32ArrayConstructor;
  const width = arrayType.BYTES_PER_ELEMENT;
  const { buffer, byteOffset } = bytes.byteOffset % width === 0 ? bytes : new Uint8Array(bytes);
  return new arrayType(buffer, byteOffset, countIn(bytes, width));
}

/** Integers of 2 or 4 bits, the first in the lowest bits. To the graph they are bytes. */
function packedConstant(tensor: StoredTensor, bytes: Uint8Array): Ref {
  const { type, shape } = tensor;
  const bits = type.endsWith('4') ? 4 : 2;
  checkLength(tensor, bytes, bits);
  checkShape(shape, 1);
  const [dtype, format] = type.startsWith('u') ? (['uint8', 'u8'] as const) : (['int8', 'i8'] as const);
  return constantRef(dtype, shape, new PackedIntegers(format, sizeOf(shape), { bytes, bits }));
}

export function constantOf(builder: GraphBuilder, tensor: StoredTensor, bytes: Uint8Array): Ref {
  if (/^u?int[24]$/.test(tensor.type)) return packedConstant(tensor, bytes);
  const dtype = dtypeOf(tensor.type);
  const width = arrayTypes[dtype].BYTES_PER_ELEMENT;
  const sparsity = tensor.table.table(Tensor.sparsity);
  if (!sparsity) checkLength(tensor, bytes, 8 * width);
  checkShape(tensor.shape, Math.max(4, width));
  const stored = { dtype, shape: [...tensor.shape], data: elementsIn(bytes, dtype) };
  return builder.constant(sparsity ? densify(stored, sparsity) : stored);
}
