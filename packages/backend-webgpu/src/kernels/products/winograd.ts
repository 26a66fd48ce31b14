// Winograd's F(4x4, 3x3): a large 3x3 convolution as 36 matrix products, with a quarter of the multiplications.
// The weights are transformed on each run, which takes little time and saves holding them a second time.
import { type ConvStep, createStorage, denseView, isOnBytes, type MatmulStep, type View } from '@tensel/ir/internal';
import { sameShape, sizeOf } from '@tensel/ops/internal';
import { repeat } from '../../wgsl/shader.ts';
import { declareStore } from '../epilogue.ts';
import type { Kernel, StepDispatch } from '../kernel.ts';
import { windowParameters } from '../window.ts';
import { type ProductStep, packRight, productOf } from './product.ts';

const TILE = 4;
const SPAN = 6;
const POINTS = SPAN * SPAN;

type Matrix = readonly (readonly number[])[];

// For the points 0, 1, -1, 2, -2 and infinity.
const FOR_INPUT: Matrix = [
  [4, 0, -5, 0, 1, 0],
  [0, -4, -4, 1, 1, 0],
  [0, 4, -4, -1, 1, 0],
  [0, -2, -1, 2, 1, 0],
  [0, 2, -1, -2, 1, 0],
  [0, 4, 0, -5, 0, 1],
];
const FOR_WEIGHTS: Matrix = [
  [1 / 4, 0, 0],
  [-1 / 6, -1 / 6, -1 / 6],
  [-1 / 6, 1 / 6, -1 / 6],
  [1 / 24, 1 / 12, 1 / 6],
  [1 / 24, -1 / 12, 1 / 6],
  [0, 0, 1],
];
const FOR_OUTPUT: Matrix = [
  [1, 1, 1, 1, 1, 0],
  [0, 1, -1, 2, -2, 0],
  [0, 1, 1, 4, 4, 0],
  [0, 1, -1, 8, -8, 1],
];

/** Statements that compute `matrix · X · matrixᵀ`, from code that reads an element of X and code that stores one of the result. */
function transformCode(
  matrix: Matrix,
  read: (y: number, x: number) => string,
  write: (y: number, x: number, value: string) => string,
): string {
  const [to, from] = [matrix.length, matrix[0].length];
  const combine = (row: number, term: (index: number) => string): string =>
    matrix[row].flatMap((factor, index) => (factor === 0 ? [] : [`${term(index)} * ${factor}`])).join(' + ');
  return `
    ${repeat(from, (y) => repeat(from, (x) => `let given${y}${x} = ${read(y, x)};`))}
    ${repeat(to, (y) => repeat(from, (x) => `let mixed${y}${x} = ${combine(y, (index) => `given${index}${x}`)};`))}
    ${repeat(to, (y) =>
      repeat(to, (x) =>
        write(
          y,
          x,
          combine(x, (index) => `mixed${y}${index}`),
        ),
      ),
    )}`;
}

const tilesOf = ({ window }: ConvStep): [number, number] => [
  Math.ceil(window.outputSize[0] / TILE),
  Math.ceil(window.outputSize[1] / TILE),
];

export function suitsWinograd(step: ProductStep): step is ConvStep {
  if (step.kind !== 'conv' || isOnBytes(step) || step.groups > 1) return false;
  const { size, stride, dilation } = step.window;
  const { shape, storage } = step.inputs[1];
  const hasQuads = shape[0] % 4 === 0 && shape[3] % 4 === 0;
  return sameShape([...size, ...stride, ...dilation], [3, 3, 1, 1, 1, 1]) && hasQuads && storage.constant !== undefined;
}

/** The products of the transformed tiles and the transformed weights, on storages of their own. */
export function winogradProducts(step: ConvStep): MatmulStep {
  const [columns, , , channels] = step.inputs[1].shape;
  const tiles = step.inputs[0].shape[0] * sizeOf(tilesOf(step));
  const fresh = (...shape: number[]): View => denseView(createStorage('f32', sizeOf(shape)), shape);
  return {
    kind: 'matmul',
    inputs: [fresh(1, POINTS, tiles, channels), fresh(1, POINTS, channels, columns)],
    output: fresh(POINTS * tiles, columns),
  };
}

/** Code for the thread's element in the matrix of one point, where each matrix has `count` elements. */
const placeAt = (y: number, x: number): string => `${y * SPAN + x} * count + thread`;

function transformWeights(kernel: Kernel, step: ConvStep, { storage }: View): StepDispatch {
  const count = storage.length / POINTS;
  const product = productOf(step);
  const { right } = product;
  const weights = right.storage.constant?.quantization ? right : packRight(kernel, product);
  const read = kernel.reader(weights.storage);
  const [, , yStep, xStep, depthStep, columnStep] = weights.strides;
  const { write } = kernel.access(storage);
  const transform = transformCode(
    FOR_WEIGHTS,
    (y, x) => read(`start + ${y} * yStep + ${x} * xStep`),
    (y, x, value) => write(placeAt(y, x), value),
  );
  const body = `
    ${kernel.ints({ count, yStep, xStep, depthStep, columnStep })}
    ${kernel.unravel('thread', { column: right.shape[5] }, 'channel')}
    let start = ${kernel.int(weights.offset)} + channel * depthStep + column * columnStep;
    ${transform}`;
  return kernel.forEach(count, body);
}

function transformInput(kernel: Kernel, step: ConvStep, { storage }: View): StepDispatch {
  const [input] = step.inputs;
  const [count, channels] = [storage.length / POINTS, input.shape[3]];
  const { write } = kernel.access(storage);
  const place = `${kernel.int(input.offset)} + pixel * ${kernel.int(channels)} + channel`;
  kernel.declare(`fn inputAt(at: vec2i, extent: vec2i, firstPixel: i32, channel: i32) -> f32 {
    let isInside = all(vec2u(at) < vec2u(extent));
    let pixel = select(0, firstPixel + at.y * extent.x + at.x, isInside);
    return select(0, ${kernel.reader(input.storage)(place)}, isInside);
  }`);
  const body = `
    ${kernel.ints({ count })}
    ${kernel.unravel('thread', { channel: channels }, 'tile')}
    ${windowParameters(kernel, { ...step.window, stride: [TILE, TILE], outputSize: tilesOf(step) }, input)}
    let corner = cornerOf(tile);
    ${transformCode(
      FOR_INPUT,
      (y, x) => `inputAt(corner.xy + vec2(${x}, ${y}), extent, corner.z, channel)`,
      (y, x, value) => write(placeAt(y, x), value),
    )}`;
  return kernel.forEach(count, body);
}

function transformOutput(kernel: Kernel, step: ConvStep, { storage }: View): StepDispatch {
  const count = storage.length / POINTS;
  const [height, width] = step.window.outputSize;
  const [down, across] = tilesOf(step);
  const read = kernel.reader(storage);
  declareStore(kernel, step, 1);
  const store = (y: number, x: number, value: string): string =>
    `if (top + ${y} < height && left + ${x} < width) { store((image * height + top + ${y}) * width + left + ${x}, column, ${value}); }`;
  const body = `
    ${kernel.ints({ count, height, width })}
    ${kernel.unravel('thread', { column: step.output.shape[1], tileX: across, tileY: down }, 'image')}
    let top = tileY * ${TILE};
    let left = tileX * ${TILE};
    ${transformCode(FOR_OUTPUT, (y, x) => read(placeAt(y, x)), store)}`;
  return kernel.forEach(count, body);
}

/** `multiplying` runs the step that `winogradProducts` gave. */
export function winogradKernel(
  kernel: Kernel,
  step: ConvStep,
  products: MatmulStep,
  multiplying: StepDispatch[],
): StepDispatch[] {
  return [
    transformWeights(kernel.sibling(), step, products.inputs[1]),
    transformInput(kernel.sibling(), step, products.inputs[0]),
    ...multiplying,
    transformOutput(kernel.sibling(), step, products.output),
  ];
}
