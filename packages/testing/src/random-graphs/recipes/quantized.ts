// Layers between `dequantize` and `quantize`. Scales are powers of two, so all is exact, and halves are common.
import { rangeOf } from '@tensel/ops/internal';
import { fixedSize, rankOf, type Sampled } from '../sampled.ts';
import type { Recipe, Recipes, Scope } from '../scope.ts';
import { tensorOf } from '../tensors.ts';
import { asFloat, exactOne, twinOf } from './operands.ts';

type ByteType = 'int8' | 'uint8';

const isBytes = ({ dtype }: Sampled): boolean => dtype === 'int8' || dtype === 'uint8';

/** Scales of `largest` and a little less, and mostly zero points. */
function parametersOf(scope: Scope, dtype: ByteType, shape: number[], largest: number): (Sampled | undefined)[] {
  const { dice } = scope;
  const halvings = dice.integers('int32', shape, 0, 2).data as Int32Array;
  const scales = Array.from(halvings, (count) => largest / 2 ** count);
  const [lowest, highest] = rangeOf(dtype).map(Number);
  const zeroPoints = dice.chance(0.8) ? scope.constant(dice.integers(dtype, shape, lowest, highest)) : undefined;
  return [scope.constant(tensorOf('float32', shape, scales)), zeroPoints];
}

function quantize(scope: Scope, x: Sampled, largest: number): Promise<Sampled> {
  const dtype = scope.dice.oneOf(['int8', 'uint8']);
  return scope.apply('quantize', [x, ...parametersOf(scope, dtype, [], largest)], { axis: 0, dtype });
}

function dequantize(scope: Scope, x: Sampled, shape: number[] = [], axis = 0, blockSize?: number): Promise<Sampled> {
  return scope.apply('dequantize', [x, ...parametersOf(scope, x.dtype as ByteType, shape, 1 / 16)], {
    axis,
    blockSize,
  });
}

async function asDequantized(scope: Scope, x: Sampled): Promise<Sampled> {
  return dequantize(scope, isBytes(x) ? x : await quantize(scope, await asFloat(scope, x), 1 / 16));
}

/** At times a residual and a clamp, and then mostly bytes again. */
async function requantized(scope: Scope, result: Sampled, largest: number): Promise<Sampled> {
  const { dice } = scope;
  let last = result;
  if (dice.chance(0.3)) {
    const residual = await dequantize(scope, await twinOf(scope, last, dice.oneOf(['int8', 'uint8'])));
    last = await scope.apply(dice.oneOf(['add', 'add', 'sub']), dice.shuffled([last, residual]));
  }
  if (dice.chance(0.3)) last = await scope.apply('relu', [last]);
  if (dice.chance(0.2)) last = await scope.apply('clip', [last, dice.oneOf([-2.5, 0, 0.75]), 6]);
  return dice.chance(0.8) ? quantize(scope, last, largest) : last;
}

function storedWeights(scope: Scope, shape: number[]): Sampled {
  return scope.weights(scope.dice.oneOf(['int8', 'uint8']), shape);
}

function planesFrom(scope: Scope, x: Sampled): Sampled {
  const { dice } = scope;
  if (rankOf(x) === 4 && (fixedSize(x, 1) ?? Infinity) <= 24) return x;
  return scope.openInput(dice.oneOf(['int8', 'uint8']), [
    dice.between(1, 2),
    dice.oneOf([1, 3, 8, 17]),
    'open',
    'open',
  ]);
}

const conv: Recipe = async (scope, given) => {
  const { dice } = scope;
  let x = await asDequantized(scope, planesFrom(scope, exactOne(scope, given)));
  if (dice.chance(0.2)) x = await scope.apply('pad', [x, [0, 0, 1, 0, 0, 0, 0, 2]]);
  const channels = fixedSize(x, 1) as number;
  const groups = dice.oneOf([1, 1, channels]);
  const outputs = groups === 1 ? dice.oneOf([channels, dice.size(), 19]) : channels;
  const stored = storedWeights(scope, [outputs, channels / groups, dice.between(1, 2), dice.oneOf([1, 2, 4])]);
  const weights = await dequantize(scope, stored, dice.chance(0.6) ? [outputs] : []);
  const bias = dice.chance(0.6) ? scope.weights('float32', [outputs], 8) : undefined;
  const strides = [1, dice.between(1, 2)];
  return requantized(
    scope,
    await scope.apply('conv', [x, weights, bias], { groups, strides, padding: 'same-upper' }),
    2,
  );
};

const matmul: Recipe = async (scope, given) => {
  const { dice } = scope;
  const source = exactOne(scope, given);
  const depth = rankOf(source) > 0 && fixedSize(source, -1);
  if (!depth || depth > 40) return undefined;
  const [columns, transposeB] = [dice.oneOf([depth, dice.size(), 19]), dice.chance(0.3)];
  const stored = storedWeights(scope, transposeB ? [columns, depth] : [depth, columns]);
  const axis = dice.between(0, 1);
  const weights = await dequantize(scope, stored, dice.chance(0.7) ? [fixedSize(stored, axis) as number] : [], axis);
  return requantized(
    scope,
    await scope.apply('matmul', [await asDequantized(scope, source), weights], { transposeB }),
    2,
  );
};

/** Weights that are large enough to stay packed, under floats and at times as a table too. */
const weightOnly: Recipe = async (scope) => {
  const { dice } = scope;
  const [depth, columns, blockSize] = [dice.oneOf([64, 70]), 65, dice.oneOf([16, 24, 32])];
  const [x, transposeB] = [scope.openInput('float32', ['open', depth]), dice.chance(0.5)];
  const arranged = (length: number): number[] => (transposeB ? [columns, length] : [length, columns]);
  const stored = scope.constant(dice.tensor(dice.oneOf(['int8', 'uint8']), arranged(depth)));
  const weights = await dequantize(
    scope,
    stored,
    arranged(Math.ceil(depth / blockSize)),
    Number(transposeB),
    blockSize,
  );
  const product = await scope.apply('matmul', [x, weights], { transposeB });
  if (dice.chance(0.6)) return product;
  const indices = scope.input(() => dice.integers('int32', [3], -64, 63));
  return [product, await scope.apply('gather', [weights, indices], { axis: 0 })];
};

/** What only moves or picks levels, or rescales them. */
const moved: Recipe = async (scope, given) => {
  const { dice } = scope;
  const x = await asDequantized(scope, planesFrom(scope, exactOne(scope, given)));
  const move = dice.oneOf([
    async () => x,
    () => scope.apply('maxPool', [x], { sizes: [2, 3], padding: 'same-upper' }),
    () => scope.apply('transpose', [x, [0, 1, 3, 2]]),
    () => scope.apply('pad', [x, [0, 0, 1, 0, 0, 0, 2, 1]], { mode: dice.oneOf(['constant', 'edge']) }),
    async () => scope.apply('concat', [x, await dequantize(scope, await twinOf(scope, x, 'uint8'))], { axis: 1 }),
  ]);
  return requantized(scope, await move(), 1 / 8);
};

export const quantizedRecipes: Recipes = [
  [conv, 3],
  [matmul, 2],
  [weightOnly, 0.3],
  [moved, 2],
];
