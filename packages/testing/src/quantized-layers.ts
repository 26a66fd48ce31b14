// Seeded single layers of 8 bits in each of ONNX's forms, with what their definition gives in float64.
import { rangeOf, sizeOf } from '@tensel/ops/internal';
import type { Tensor } from 'tensel';
import type { OnnxCase } from './onnx-cases.ts';
import { type OnnxAttributes, OnnxWriter } from './onnx-writer.ts';
import { Dice } from './random-graphs/dice.ts';
import { numbersOf, tensorOf } from './random-graphs/tensors.ts';

type ByteType = 'int8' | 'uint8';

interface Quantity {
  readonly levels: Tensor;
  readonly scale: Tensor;
  readonly zeroPoint: Tensor;
}

/** A matrix product is a convolution of one pixel for each row. Weights are `[columns, depth, size, size]`. */
interface Geometry {
  readonly batch: number;
  readonly depth: number;
  readonly groups: number;
  readonly columns: number;
  readonly side: number;
  readonly size: number;
  readonly stride: number;
  readonly dilation: number;
  readonly padding: number;
}

/** The names of a layer's tensors in its file. Each quantity is its levels, scale and zero point. */
interface Names {
  readonly x: string[];
  readonly w: string[];
  readonly bias: string;
  readonly biasScale: string;
  readonly result: string[];
  readonly window: OnnxAttributes;
}

interface Form {
  /** How the file has the weights. */
  readonly layout: 'conv' | 'rows' | 'columns';
  readonly gives: 'levels' | 'sums' | 'floats';
  readonly hasBias?: boolean;
  readonly write: (writer: OnnxWriter, names: Names) => string;
}

const qdq =
  (operator: string, axis: number, attributes?: OnnxAttributes): Form['write'] =>
  (writer, { x, w, bias, biasScale, result, window }) => {
    const real = (names: string[], along: number): string => writer.node('DequantizeLinear', names, { axis: along });
    const operands = [real(x, 0), real(w, axis), ...(bias ? [real([bias, biasScale], 0)] : [])];
    return writer.node('QuantizeLinear', [writer.node(operator, operands, attributes ?? window), ...result]);
  };

const integer =
  (operator: string): Form['write'] =>
  (writer, { x, w, window }) =>
    writer.node(operator, [x[0], w[0], x[2], w[2]], window);

const FORMS: Record<string, Form> = {
  'QDQ Conv': { layout: 'conv', gives: 'levels', hasBias: true, write: qdq('Conv', 0) },
  'QDQ MatMul': { layout: 'columns', gives: 'levels', write: qdq('MatMul', 1) },
  'QDQ Gemm': { layout: 'rows', gives: 'levels', hasBias: true, write: qdq('Gemm', 0, { transB: 1 }) },
  QLinearConv: {
    layout: 'conv',
    gives: 'levels',
    hasBias: true,
    write: (writer, { x, w, bias, result, window }) =>
      writer.node('QLinearConv', [...x, ...w, ...result, bias], window),
  },
  QLinearMatMul: {
    layout: 'columns',
    gives: 'levels',
    write: (writer, { x, w, result }) => writer.node('QLinearMatMul', [...x, ...w, ...result]),
  },
  QGemm: {
    layout: 'rows',
    gives: 'levels',
    hasBias: true,
    write: (writer, { x, w, bias, result }) =>
      writer.node('com.microsoft.QGemm', [...x, ...w, bias, ...result], { transB: 1 }),
  },
  ConvInteger: { layout: 'conv', gives: 'sums', write: integer('ConvInteger') },
  MatMulInteger: { layout: 'columns', gives: 'sums', write: integer('MatMulInteger') },
  MatMulIntegerToFloat: {
    layout: 'columns',
    gives: 'floats',
    write: (writer, { x, w }) =>
      writer.node('com.microsoft.MatMulIntegerToFloat', [x[0], w[0], x[1], w[1], x[2], w[2]]),
  },
};

export const quantizedForms: string[] = Object.keys(FORMS);

/** At 33,025 products of 255 by 255, an int32 is just full. */
const GREATEST_DEPTH = 33_025;

function geometryOf(dice: Dice, isConv: boolean, isDeep: boolean): Geometry {
  const point = { groups: 1, side: 1, size: 1, stride: 1, dilation: 1, padding: 0 };
  const [depth, columns] = [dice.oneOf([1, 3, 4, 7, 16, 33, 64]), dice.oneOf([1, 3, 4, 8, 19, 40])];
  if (isDeep) {
    const size = isConv ? dice.oneOf([1, 3]) : 1;
    const deep = Math.floor(GREATEST_DEPTH / size ** 2) - dice.between(0, 3);
    return { ...point, size, side: size, batch: dice.oneOf([1, 5]), depth: deep, columns: dice.size() };
  }
  if (!isConv) return { ...point, batch: dice.oneOf([1, 2, 4, 5, 23]), depth: dice.oneOf([depth, 5 * depth]), columns };
  const size = dice.oneOf([1, 1, 2, 3, 3, 5]);
  const [stride, dilation] = [dice.oneOf([1, 1, 2]), dice.oneOf([1, 1, 1, 2])];
  const [groups, groupDepth, groupColumns] = dice.oneOf([
    [1, depth, columns],
    [1, depth, columns],
    [columns, 1, dice.oneOf([1, 1, 2])],
    [2, dice.size(), dice.size()],
  ]);
  const side = (size - 1) * dilation + dice.between(1, 5);
  const sliding = { side, size, stride, dilation, padding: dice.between(0, size - 1) };
  return { ...sliding, batch: dice.between(1, 2), groups, depth: groupDepth, columns: groups * groupColumns };
}

/** An extreme quantity has all its levels at one end of the range, and its zero points at the other. */
function quantityOf(dice: Dice, shape: number[], channels: number[], isExtreme: boolean): Quantity {
  const dtype: ByteType = dice.oneOf(['int8', 'uint8']);
  const [lowest, highest] = rangeOf(dtype).map(Number);
  const [end, other] = dice.shuffled([lowest, highest]);
  const zeroPoints = isExtreme ? [other, other] : dice.chance(0.3) ? [0, 0] : [lowest, highest];
  const scales = Array.from({ length: sizeOf(channels) }, () => dice.between(500, 2000) / 1e5);
  return {
    levels: isExtreme ? dice.integers(dtype, shape, end, end) : dice.integers(dtype, shape, lowest, highest),
    scale: tensorOf('float32', channels, scales),
    zeroPoint: dice.integers(dtype, channels, zeroPoints[0], zeroPoints[1]),
  };
}

/** The exact sums, `[batch, columns, side, side]` with the side that is given too. */
function sumsOf(geometry: Geometry, x: Quantity, w: Quantity): [sums: number[], side: number] {
  const { batch, depth, groups, columns, side, size, stride, dilation, padding } = geometry;
  const [inputs, weights] = [x, w].map(({ levels }) => levels.data as Int8Array);
  const [[zero], weightZeros] = [x, w].map(({ zeroPoint }) => numbersOf(zeroPoint));
  const outputSide = Math.floor((side + 2 * padding - (size - 1) * dilation - 1) / stride) + 1;
  const sums = Array.from({ length: batch * columns * outputSide ** 2 }, (_, place) => {
    const plane = Math.floor(place / outputSide ** 2);
    const column = plane % columns;
    const firstChannel = (Math.floor(plane / columns) * groups + Math.floor((column * groups) / columns)) * depth;
    const weightZero = weightZeros[column % weightZeros.length];
    let sum = 0;
    for (let tap = 0; tap < size ** 2; tap++) {
      const down = (Math.floor(place / outputSide) % outputSide) * stride + Math.floor(tap / size) * dilation - padding;
      const across = (place % outputSide) * stride + (tap % size) * dilation - padding;
      if (down < 0 || down >= side || across < 0 || across >= side) continue;
      for (let channel = 0; channel < depth; channel++) {
        const level = inputs[((firstChannel + channel) * side + down) * side + across];
        sum += (level - zero) * (weights[(column * depth + channel) * size ** 2 + tap] - weightZero);
      }
    }
    return sum;
  });
  return [sums, outputSide];
}

function transposed({ dtype, shape: [rows, columns], data }: Tensor): Tensor {
  const values = Array.from(
    data as Int8Array,
    (_, at) => data[(at % rows) * columns + Math.floor(at / rows)] as number,
  );
  return tensorOf(dtype, [columns, rows], values);
}

export interface QuantizedLayer extends OnnxCase {
  readonly gives: Form['gives'];
  /** Of the output `y`. */
  readonly expected: Tensor;
  readonly description: string;
}

/** One seed in four has every operand at its extreme, and one in eight as many products as an int32 holds. */
export function quantizedLayer(formName: string, seed: number): QuantizedLayer {
  const { layout, gives, hasBias, write } = FORMS[formName];
  const dice = new Dice(seed * quantizedForms.length + quantizedForms.indexOf(formName));
  const [isConv, isExtreme] = [layout === 'conv', seed % 4 === 0];
  const geometry = geometryOf(dice, isConv, seed % 16 === 0 || seed % 16 === 1);
  const { batch, depth, groups, columns, side, size, stride, dilation, padding } = geometry;
  const planar = (shape: number[], length: number): number[] => (isConv ? [...shape, length, length] : shape);
  const x = quantityOf(dice, planar([batch, groups * depth], side), [], isExtreme);
  const w = quantityOf(dice, planar([columns, depth], size), dice.chance(0.6) ? [columns] : [], isExtreme);
  const bias = dice.integers('int32', [columns], hasBias ? -30_000 : 0, hasBias ? 30_000 : 0);

  const [sums, outputSide] = sumsOf(geometry, x, w);
  const factors = numbersOf(w.scale).map((scale) => scale * (x.scale.data[0] as number));
  const reals = sums.map((sum, place) => {
    const column = Math.floor(place / outputSide ** 2) % columns;
    return (sum + (bias.data[column] as number)) * factors[column % factors.length];
  });
  // The largest results lie at about the ends of the range, on either side.
  const scale = Math.fround(Math.max(1e-3, ...reals.map(Math.abs)) / dice.between(80, 160));
  const dtype = x.levels.dtype as ByteType;
  const [lowest, highest] = rangeOf(dtype).map(Number);
  const zero = dice.between(lowest + 96, highest - 96);
  const levels = reals.map((real) => Math.min(Math.max(Math.round(real / scale) + zero, lowest), highest));
  const [type, values] = ({ levels: [dtype, levels], sums: ['int32', sums], floats: ['float32', reals] } as const)[
    gives
  ];

  const writer = new OnnxWriter(19);
  const store = (...tensors: Tensor[]): string[] => tensors.map((each) => writer.weight(each));
  const twice = (value: number): number[] => [value, value];
  const sliding = { strides: twice(stride), dilations: twice(dilation), pads: [...twice(padding), ...twice(padding)] };
  const y = write(writer, {
    x: [writer.input('x', dtype, x.levels.shape), ...store(x.scale, x.zeroPoint)],
    w: store(layout === 'columns' ? transposed(w.levels) : w.levels, w.scale, w.zeroPoint),
    bias: hasBias ? writer.weight(bias) : '',
    biasScale: writer.floats(factors, w.scale.shape),
    result: store(tensorOf('float32', [], [scale]), tensorOf(dtype, [], [zero])),
    window: isConv ? { ...sliding, group: groups } : {},
  });
  writer.output(writer.node('Identity', [y], {}, 'y'), type);
  return {
    bytes: writer.bytes(),
    inputs: { x: x.levels },
    gives,
    expected: tensorOf(type, planar([batch, columns], outputSide), values),
    description: `${formName} of seed ${seed}, ${dtype} by ${w.levels.dtype}, ${JSON.stringify(geometry)}`,
  };
}
