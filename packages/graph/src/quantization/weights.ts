// Dequantised weights beside a float tensor stay small integers, which the backends decode in their kernels.
import {
  blocksPerRow,
  type Constant,
  createConstant,
  dtypeFormats,
  formats,
  quantizedConstant,
} from '@tensel/ir/internal';
import { isFloat, type Shape, sameShape, scalarTypes, sizeOf, type WideTensor } from '@tensel/ops/internal';
import { constantRef, storedForm } from '../constant-ref.ts';
import type { GraphNode, Ref } from '../graph.ts';
import type { Granularity } from '../operators/quantized.ts';
import { PackedIntegers, type Packing } from '../packed-integers.ts';
import { axisIn } from '../shapes/rules.ts';
import { type Blocking, type Defer, isWorthPacking, packLevels } from './pack-levels.ts';
import { isByte, type Rule } from './rewrite.ts';

/** Which of a node's inputs may stay packed, and whether each result has a column of it rather than a row. */
function weightsOf({ operator, inputs, attributes }: GraphNode): [index: number, isTransposed: boolean] | undefined {
  if (operator === 'gather') return attributes.axis === 0 && !inputs[2] ? [0, false] : undefined;
  if (operator === 'conv') return [1, false];
  return operator === 'matmul' ? [1, !attributes.transposeB] : undefined;
}

/** How many levels of a row share a scale, if the scales and zero points lie so that rows can be cut into blocks. */
function blockSizeOf(shape: Shape, rowAxis: number, parameters: Shape[], granularity: Granularity): number | undefined {
  const depth = sizeOf(shape) / shape[rowAxis];
  const varying = parameters.filter((each) => sizeOf(each) !== 1);
  if (varying.length === 0) return depth;
  const { blockSize } = granularity;
  const axis = axisIn(granularity.axis, shape.length);
  if (!blockSize)
    return axis === rowAxis && varying.every((each) => sameShape(each, [shape[axis]])) ? depth : undefined;
  if (axis === undefined || axis === rowAxis || shape[axis] !== depth || blockSize < 1) return undefined;
  const expected = shape.with(axis, Math.ceil(depth / blockSize));
  if (!varying.every((each) => sameShape(each, expected))) return undefined;
  // A block may have room to spare, as files pad it, but a size that is far too large must not take memory.
  return blockSize < 4 * depth ? blockSize : depth;
}

/** A scale or zero point for each block, `[rows, blocks]`. */
function perBlock(stored: Constant, blocking: Blocking, isTransposed: boolean): Constant {
  const [rows, blocks] = [blocking.rows, blocksPerRow(blocking)];
  if (stored.length === rows * blocks && (!isTransposed || blocks === 1)) return stored;
  const given = stored.read() as Float32Array;
  const values = new formats[stored.format].array(rows * blocks) as Float32Array;
  if (given.length === 1) return createConstant(stored.format, values.fill(given[0]));
  for (let block = 0; block < blocks; block++) {
    for (let row = 0; row < rows; row++) values[row * blocks + block] = given[block * rows + row];
  }
  return createConstant(stored.format, values);
}

/** A small result of folding may be stored wider than its type. */
function bytesOf(tensor: WideTensor): Constant {
  const [stored, format] = [storedForm(tensor), dtypeFormats[tensor.dtype]];
  if (stored.format === format) return stored;
  return createConstant(format, new (formats[format].array as Int8ArrayConstructor)(stored.read() as Int32Array));
}

/** Those of signed levels rise with them. */
function zeroPointsOf(
  given: WideTensor | undefined,
  rise: number,
  blocking: Blocking,
  isTransposed: boolean,
): number | Constant {
  if (!given) return rise;
  if (isFloat(given.dtype)) return perBlock(storedForm(given), blocking, isTransposed);
  const values = bytesOf(given).read() as Uint8Array;
  if (values.every((value) => value === values[0])) return values[0] + rise;
  const risen = rise === 0 ? values : new Uint8Array(values).map((value) => value + rise);
  return perBlock(createConstant('u8', risen), blocking, isTransposed);
}

function packingOf(stored: Constant): Packing {
  if (stored instanceof PackedIntegers) return stored.packing;
  const { buffer, byteOffset, length } = stored.read();
  return { bytes: new Uint8Array(buffer, byteOffset, length), bits: 8 };
}

/** Whether a zero point still has its type once it has risen with the levels. */
function canRise(zeroPoint: WideTensor, levels: WideTensor): boolean {
  if (levels.dtype === 'uint8') return zeroPoint.dtype === 'uint8' || scalarTypes[zeroPoint.dtype] === 'f32';
  return zeroPoint.dtype === 'int8' && packingOf(bytesOf(zeroPoint)).bits === packingOf(bytesOf(levels)).bits;
}

/** The result of a `dequantize` of constants, or else its transposition. */
function pack({ inputs, attributes, outputs }: GraphNode, isTransposed: boolean, defer: Defer): Ref | undefined {
  const [levels, scale, zeroPoint] = inputs.map((ref) => ref?.constant);
  const [{ dtype }] = outputs;
  if (!levels || !scale || !isByte(levels) || (inputs[2] && !(zeroPoint && canRise(zeroPoint, levels))))
    return undefined;
  const { shape } = levels;
  const isFloat32 = scalarTypes[scale.dtype] === 'f32' && scalarTypes[dtype] === 'f32';
  if (!isFloat32 || shape.length < 2 || (isTransposed && shape.length > 2) || sizeOf(shape) === 0) return undefined;

  const rowAxis = isTransposed ? 1 : 0;
  const [rows, depth] = [shape[rowAxis], sizeOf(shape) / shape[rowAxis]];
  const stored = bytesOf(levels);
  const parameters = [scale.shape, zeroPoint?.shape ?? []];
  const blockSize = blockSizeOf(shape, rowAxis, parameters, attributes as Granularity);
  if (!blockSize || !(stored instanceof PackedIntegers || isWorthPacking(rows, depth))) return undefined;

  const { bytes, bits, row } = packingOf(stored);
  const width = isTransposed ? rows : depth;
  if (row && row.length !== width) return undefined;
  const stride = row?.stride ?? width;
  const [rowStride, depthStride] = isTransposed ? [1, stride] : [stride, 1];
  const isSigned = stored.format === 'i8';
  const blocking = { rows, depth, bits, blockSize };
  const constant = quantizedConstant({
    ...blocking,
    levels: createConstant('u8', packLevels({ bytes, width: bits, isSigned, rowStride, depthStride }, blocking, defer)),
    scales: perBlock(storedForm(scale), blocking, isTransposed),
    zeroPoints: zeroPointsOf(zeroPoint, isSigned ? 2 ** (bits - 1) : 0, blocking, isTransposed),
  });
  return constantRef(dtype, isTransposed ? [rows, depth] : shape, constant);
}

/** Weights that several nodes share are packed once. */
export function packingWeights(defer: Defer): Rule {
  const packed = [new Map<GraphNode, Ref | undefined>(), new Map<GraphNode, Ref | undefined>()];
  return (node, { makerOf, emit }) => {
    const { operator, inputs, attributes, outputs } = node;
    const [index, isTransposed = false] = weightsOf(node) ?? [];
    const maker = index === undefined ? undefined : makerOf(inputs[index]);
    if (index === undefined || maker?.operator !== 'dequantize') return false;
    const known = packed[Number(isTransposed)];
    if (!known.has(maker)) known.set(maker, pack(maker, isTransposed, defer));
    const weights = known.get(maker);
    if (!weights) return false;
    emit(
      operator,
      inputs.with(index, weights),
      isTransposed ? { ...attributes, transposeB: true } : attributes,
      outputs,
    );
    return true;
  };
}
