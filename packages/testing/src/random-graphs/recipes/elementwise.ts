import { isFloat } from '@tensel/ops/internal';
import { isExact } from '../sampled.ts';
import type { Recipe, Recipes } from '../scope.ts';
import { asFloat, asNumeric, exactOne, partnerOf } from './operands.ts';

const SMOOTH = ['sigmoid', 'tanh', 'silu', 'gelu', 'hardSwish', 'softplus', 'softsign', 'erf'] as const;
const ARITHMETIC = ['add', 'add', 'sub', 'sub', 'mul', 'min', 'max'] as const;
const INTEGER_ARITHMETIC = ['div', 'floorMod', 'bitwiseAnd', 'bitwiseOr', 'bitwiseXor'] as const;

export const activation: Recipe = async (scope, x) => {
  const { dice } = scope;
  if (x.dtype === 'bool') return scope.apply('not', [x]);
  if (dice.chance(0.15)) return scope.apply('clip', [x, dice.between(0, 1), 6]);
  if (!isFloat(x.dtype)) return scope.apply(dice.oneOf(['relu', 'abs', 'neg', 'sign', 'bitwiseNot']), [x]);
  if (dice.chance(0.15)) return scope.apply('prelu', [x, 0.25]);
  return scope.apply(dice.oneOf(dice.chance(0.5) ? SMOOTH : ['relu', 'relu', 'abs', 'neg']), [x]);
};

const binary: Recipe = async (scope, x) => {
  const { dice } = scope;
  const operands = dice.shuffled([x, await partnerOf(scope, x)]);
  if (x.dtype === 'bool') return scope.apply(dice.oneOf(['and', 'or', 'xor']), operands);
  return scope.apply(dice.oneOf(isFloat(x.dtype) || dice.chance(0.6) ? ARITHMETIC : INTEGER_ARITHMETIC), operands);
};

const withNumber: Recipe = async (scope, given) => {
  const { dice } = scope;
  const x = await asNumeric(scope, given);
  if (isFloat(x.dtype)) return scope.apply(dice.oneOf(ARITHMETIC), dice.shuffled([x, dice.oneOf([-1.5, 0.5, 2])]));
  return scope.apply(dice.oneOf([...ARITHMETIC, 'shiftLeft', 'shiftRight']), [x, dice.between(1, 7)]);
};

const cast: Recipe = async (scope, x) => {
  const to = scope.dice.dtype();
  if (to === x.dtype) return scope.apply('identity', [x]);
  return scope.cast(isFloat(to) ? x : exactOne(scope, x), to);
};

const comparison: Recipe = async (scope, given) => {
  const x = exactOne(scope, given);
  return scope.apply(scope.dice.oneOf(['less', 'greaterEqual', 'equal', 'notEqual']), [x, await partnerOf(scope, x)]);
};

const selection: Recipe = async (scope, x) => {
  const choices = scope.dice.shuffled([x, await partnerOf(scope, x)]);
  return scope.apply('where', [await partnerOf(scope, x, 'bool'), ...choices]);
};

const rounding: Recipe = async (scope, x) =>
  isFloat(x.dtype) && isExact(x) ? scope.apply(scope.dice.oneOf(['floor', 'roundEven', 'sign']), [x]) : undefined;

const quantization: Recipe = async (scope, x) => {
  const { dice } = scope;
  if (x.dtype === 'int8' || x.dtype === 'uint8') {
    const scale = scope.constant({ dtype: 'float32', shape: [], data: Float32Array.of(1 / 64) });
    const dtype = dice.oneOf(['float32', 'float16']);
    return scope.apply('dequantize', [x, scale, scope.weights(x.dtype, [])], { axis: 0, dtype });
  }
  const dtype = dice.oneOf(['int8', 'uint8']);
  const scale = dice.oneOf([1 / 32, 1 / 2]);
  const floats = await asFloat(scope, exactOne(scope, x));
  if (floats.dtype === 'float64') return undefined;
  return scope.apply('quantize', [floats, scale, scope.weights(dtype, [])], { axis: 0, dtype });
};

export const elementwiseRecipes: Recipes = [
  [activation, 8],
  [binary, 12],
  [withNumber, 4],
  [cast, 8],
  [comparison, 2],
  [selection, 3],
  [rounding, 1],
  [quantization, 2],
];
