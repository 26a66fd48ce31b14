// Seeded steps of each kind, small and with odd sizes.
import { broadcastTo, permute, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { call, operand, sizeOf } from '@tensel/ops/internal';
import { between, blank, filled, oneOf } from './compare.ts';

export const many = (count, make) => Array.from({ length: count }, make);
const anyType = () => oneOf('f32', 'f32', 'f64', 'i32', 'u32', 'i64');

const epilogues = {
  // One to one, so that every wrong sum shows.
  'a scale': (sum) => call('mul', sum, -1.25),
  'a leaky ReLU': (sum) => call('larger', sum, call('mul', sum, 0.5)),
  'a clamp': (sum) => call('mul', call('div', call('larger', sum, -0.5), 6), 7),
};

function withEpilogue(step, name) {
  const [rows, columns] = step.output.shape;
  const shapes = many(between(0, 2), () => oneOf([columns], [rows, columns], [rows, 1], []));
  const operands = shapes.map((shape) => broadcastTo(filled(shape, { constant: oneOf(true, false) }), [rows, columns]));
  const sum = operands.reduce((total, _, index) => call('add', total, operand(index + 1, 'f32')), operand(0, 'f32'));
  const epilogue = { expression: epilogues[name](sum), operands };
  return { ...step, label: `${step.kind} with ${name}`, epilogue, output: blank([rows, columns]) };
}

/** Each step twice: as it is, and with an epilogue. */
export const bareAndFused = (steps) =>
  steps.flatMap((step) => [step, withEpilogue(step, oneOf(...Object.keys(epilogues)))]);

function randomWindow(height, width) {
  const size = oneOf([1, 1], [3, 3], [3, 3], [5, 5], [between(1, 4), between(1, 17)]);
  const stride = oneOf([1, 1], [1, 1], [2, 2], [between(1, 3), between(1, 3)]);
  const dilation = oneOf([1, 1], [1, 1], [between(1, 3), between(1, 3)]);
  const padding = oneOf(
    [0, 0],
    size.map((side) => side >> 1),
    [between(-1, 4), between(-1, 4)],
  );
  const outputSize = [height, width].map((length, axis) => {
    const room = length + 2 * padding[axis] - (size[axis] - 1) * dilation[axis];
    return Math.max(1, Math.ceil(room / stride[axis]) + oneOf(0, 0, 0, 1));
  });
  return { size, stride, dilation, padding, outputSize };
}

export function conv([batch, height, width], groups, depth, columns, given) {
  const window = given ?? randomWindow(height, width);
  const weights = filled([groups * columns, depth, ...window.size], {
    constant: given !== undefined || oneOf(true, true, false),
  });
  const inputs = [filled([batch, height, width, groups * depth]), permute(weights, [0, 2, 3, 1])];
  return {
    kind: 'conv',
    window,
    groups,
    inputs,
    output: blank([batch * sizeOf(window.outputSize), groups * columns]),
  };
}

const anyPlane = () => [between(1, 2), between(1, 9), between(1, 19)];
export const same = (side, outputSize) => ({
  size: [side, side],
  stride: [1, 1],
  dilation: [1, 1],
  padding: [side >> 1, side >> 1],
  outputSize,
});

const anyLines = () => [between(1, 6), oneOf(1, 2, 7, 33, 64, 65, 1500), oneOf(1, 1, 2, 4, 9, 19)];

export function pool() {
  const input = filled([...anyPlane(), between(1, 10)]);
  const [batch, height, width, channels] = input.shape;
  const window = randomWindow(height, width);
  const output = blank([batch * sizeOf(window.outputSize), channels]);
  return { kind: 'pool', operation: oneOf('max', 'sum'), window, inputs: [input], output };
}

export function matmul() {
  const [p, q, rows, depth, columns] = [between(1, 2), between(1, 3), between(1, 14), between(1, 40), between(1, 30)];
  const left = permute(filled([p, rows, q, depth]), [0, 2, 1, 3]);
  const stored = filled([oneOf(1, p), oneOf(1, q), columns, depth], { constant: oneOf(true, false) });
  const right = broadcastTo(permute(stored, [0, 1, 3, 2]), [p, q, depth, columns]);
  return { kind: 'matmul', inputs: [left, right], output: blank([p * q * rows, columns]) };
}

/** Few rows, over any number of panels. */
export function thinMatmul() {
  const [rows, depth, columns] = [between(1, 5), between(1, 20), oneOf(1, 5, between(6, 70), between(70, 200))];
  const left = sliceAxis(filled([1, 1, rows, depth + 1]), 3, 1, depth);
  const right = filled([1, 1, depth, columns], { constant: oneOf(true, false) });
  return { kind: 'matmul', inputs: [left, right], output: blank([rows, columns]) };
}

export function map() {
  const type = anyType();
  const shape = many(between(0, 4), () => oneOf(1, 2, 3, 5, 8)).concat(oneOf(1, 3, 6, 300));
  const reversed = shape.map((_, axis) => shape.length - 1 - axis);
  const inputs = [
    permute(filled(shape.toReversed(), { type }), reversed),
    broadcastTo(
      filled(
        shape.map((size) => oneOf(1, size)),
        { type },
      ),
      shape,
    ),
    reverseAxis(sliceAxis(filled(shape.with(0, 2 * shape[0]), { type }), 0, 1, shape[0], 2), shape.length - 1),
  ];
  const [a, b, c] = inputs.map((_, index) => operand(index, type));
  const output = oneOf(blank(shape, type), permute(blank(shape.toReversed(), type), reversed));
  return { kind: 'map', inputs, output, expression: call('add', call('mul', a, b), c) };
}

export function reduce() {
  const operation = oneOf('sum', 'mean', 'product', 'max', 'min', 'argMax', 'argMin');
  const type = operation === 'mean' ? oneOf('f32', 'f64') : anyType();
  const shape = anyLines();
  const output = blank([shape[0], shape[2]], operation.startsWith('arg') ? 'i32' : type);
  return { kind: 'reduce', operation, inputs: [filled(shape, { type })], output };
}

export function scan() {
  const [shape, type] = [anyLines(), anyType()];
  return {
    kind: 'scan',
    operation: oneOf('sum', 'product'),
    inputs: [filled(shape, { type })],
    output: blank(shape, type),
  };
}

export function row() {
  const shape = [between(1, 5), oneOf(1, 2, 3, 4, 5, 10, 1031, 6624)];
  const kind = oneOf(
    { kind: 'softmax', log: oneOf(true, false) },
    { kind: 'norm', centred: oneOf(true, false), epsilon: 1e-3 },
  );
  return { ...kind, inputs: [filled(shape)], output: blank(shape) };
}

export function norm() {
  const shape = [between(1, 5), oneOf(1, 2, 3, 4, 5, 10, 37, 1031)];
  return { kind: 'norm', centred: oneOf(true, false), epsilon: 1e-3, inputs: [filled(shape)], output: blank(shape) };
}

export function lookUp() {
  const [[outer, size, inner], count, taps] = [anyLines(), between(1, 9), oneOf(0, 0, 1, 2, 4, 7)];
  const type = taps ? 'f32' : anyType();
  const shape = taps ? [count, taps] : [count];
  const indices = filled(shape, {
    type: 'i32',
    values: many(sizeOf(shape), () => between(taps ? 0 : -size, size - 1)),
  });
  const inputs = [filled([outer, size, inner], { type }), indices, ...(taps ? [filled(shape)] : [])];
  return { kind: taps ? 'resample' : 'gather', inputs, output: blank([outer, count, inner], type) };
}

export const denseConv = () => conv(anyPlane(), oneOf(1, 1, 2, 3), between(1, 13), between(1, 21));
export const depthwiseConv = () => conv(anyPlane(), between(1, 19), 1, 1);
export const multiplyingConv = () => conv(anyPlane(), between(1, 9), 1, between(2, 9));
export const smallGroupsConv = () => conv(anyPlane(), between(2, 9), between(2, 4), oneOf(2, 4, 4, 8));

/** Large enough that Winograd's method pays on every target. */
export const winogradConv = () => conv([1, 22, 23], 1, between(17, 19), between(33, 35), same(3, [22, 23]));
