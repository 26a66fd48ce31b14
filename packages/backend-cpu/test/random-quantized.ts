// Seeded steps on bytes, and on weights that are halves or quantised in blocks.
import { toHalves } from '@tensel/formats';
import {
  blocksPerRow,
  broadcastTo,
  constantStorage,
  createConstant,
  denseView,
  formats,
  permute,
  quantizedConstant,
  wordsPerBlock,
} from '@tensel/ir/internal';
import { call, convert, operand, sizeOf } from '@tensel/ops/internal';
import { between, blank, contentsOf, filled, holding, oneOf, random } from './compare.ts';
import { conv, many, same } from './random-steps.ts';

export const RANGES = { i8: [-128, 127], u8: [0, 255] };
const anyByte = (format) => oneOf(...RANGES[format], between(...RANGES[format]), between(...RANGES[format]));

export function integers(format, shape, draw, isConstant = oneOf(true, false)) {
  return denseView(holding(format, new formats[format].array(many(sizeOf(shape), draw)), isConstant), shape);
}

function zeroPoints(format, shape) {
  const usual = oneOf(0, format === 'u8' ? 128 : 0, undefined, undefined);
  return integers(oneOf(format, 'i32'), shape, () => usual ?? anyByte(format), oneOf(true, true, false));
}

/** A convolution, product or pool of floats, as the same step on bytes. */
export function onBytes(step) {
  const factors = step.inputs.map((view) => {
    const format = oneOf('i8', 'u8');
    const { length, constant } = view.storage;
    return { ...view, storage: integers(format, [length], () => anyByte(format), Boolean(constant)).storage };
  });
  const output = blank(step.output.shape, 'i32');
  if (step.kind === 'pool') return { ...step, operation: 'max', inputs: factors, output };
  const [left, right] = factors.map(({ storage }) => storage.format);
  const columns = [output.shape[1]];
  const zeros = [zeroPoints(left, []), broadcastTo(zeroPoints(right, oneOf([1], columns)), columns)];
  return { ...step, inputs: [...factors, ...zeros], output };
}

/** The step with its results scaled by column, rounded, and clamped into bytes. */
export function requantized(step) {
  const { shape } = step.output;
  const format = oneOf('i8', 'u8');
  const scales = broadcastTo(filled([shape[1]], { values: many(shape[1], () => 2 ** -between(0, 11)) }), shape);
  const steps = call(
    'roundEven',
    call('mul', convert(operand(0, step.inputs[0].storage.type), 'f32'), operand(1, 'f32')),
  );
  const level = call(
    'smaller',
    RANGES[format][1],
    call('larger', RANGES[format][0], call('add', steps, anyByte(format))),
  );
  return { ...step, epilogue: { expression: convert(level, 'i32'), operands: [scales] }, output: blank(shape, format) };
}

export function quantizedStorage(rows, depth, given = {}) {
  const bits = given.bits ?? oneOf(2, 4, 4, 8);
  const coding = { rows, depth, bits, blockSize: given.blockSize ?? oneOf(16, 32, 32, 128, depth, between(1, 40)) };
  const count = rows * blocksPerRow(coding);
  const floats = (length, size, format = oneOf('f32', 'f16')) => {
    const values = Float32Array.from({ length }, () => size * (2 * random() - 1));
    return createConstant(format, format === 'f16' ? toHalves(values) : values);
  };
  const bytes = (length, highest) =>
    createConstant(
      'u8',
      Uint8Array.from({ length }, () => between(0, highest)),
    );
  return constantStorage(
    quantizedConstant({
      ...coding,
      // As in a file, the levels start at any byte.
      levels: createConstant(
        'u8',
        bytes(1 + 4 * count * wordsPerBlock(coding), 255)
          .read()
          .subarray(1),
      ),
      scales: floats(count, 2 ** -bits),
      zeroPoints: oneOf(2 ** (bits - 1), 0, bytes(count, 2 ** bits - 1), floats(count, 2 ** bits)),
      offsets: oneOf(undefined, undefined, floats(count, 0.5, 'f32')),
      codebook: oneOf(undefined, undefined, undefined, floats(2 ** bits, 2 ** bits, 'f32')),
    }),
  );
}

export function halfStorage(rows, depth) {
  return holding('f16', toHalves(contentsOf(filled([rows, depth]).storage)), true);
}

/** `stored` makes the weights' storage, with a row for each column of the result. */
export function compactMatmul(stored, rows = oneOf(1, 1, 2, 3, 4, between(5, 20))) {
  const [depth, columns] = [
    oneOf(between(1, 70), 16 * between(1, 12), 16 * between(1, 12)),
    oneOf(1, 5, between(6, 90)),
  ];
  const right = permute(denseView(stored(columns, depth), [1, 1, columns, depth]), [0, 1, 3, 2]);
  return { kind: 'matmul', inputs: [filled([1, 1, rows, depth]), right], output: blank([rows, columns]) };
}

/** With enough weights that they stay as they are. */
export function compactConv(stored, side, channelsLast) {
  const [channels, columns] = [Math.ceil(610 / side ** 2), 117];
  const step = conv([1, 3, 4], 1, channels, columns, { ...same(side, [2, 3]), stride: [2, 1] });
  const storage = stored(columns, channels * side ** 2);
  const weights = channelsLast ? denseView(storage, [columns, side, side, channels]) : { ...step.inputs[1], storage };
  return { ...step, inputs: [step.inputs[0], weights] };
}

/** Looks up rows of the weights of such a product. */
export function lookUpIn({ inputs: [, { storage, shape }] }) {
  const [depth, rows, count] = [shape[2], shape[3], between(1, 6)];
  const indices = filled([count], { type: 'i32', values: many(count, () => between(-rows, rows - 1)) });
  return { kind: 'gather', inputs: [denseView(storage, [1, rows, depth]), indices], output: blank([1, count, depth]) };
}
