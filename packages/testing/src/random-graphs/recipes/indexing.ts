// Reductions, gathers, scatters, and shapes that depend on values.
import { isFloat } from '@tensel/ops/internal';
import type { DType } from 'tensel';
import { axesOf, fixedSize, isExact, leastSize, mostElements, rankOf, type Sampled, shapesOf } from '../sampled.ts';
import type { Recipe, Recipes, Scope } from '../scope.ts';
import { asNumeric, integerInput, partnerOf, sizeAlong, twinOf } from './operands.ts';
import { alongAnAxis, FAR } from './views.ts';

const reduce = alongAnAxis(async (scope, x, axis) => {
  const { dice } = scope;
  const axes = axesOf(x).filter((each) => each === axis || dice.chance(0.25));
  const arithmetic = isFloat(x.dtype) ? (['sum', 'mean'] as const) : (['sum', 'sum', 'mean', 'product'] as const);
  const operation = x.dtype === 'bool' || dice.chance(0.4) ? dice.oneOf(['max', 'min']) : dice.oneOf(arithmetic);
  const keepAxes = dice.chance(0.6);
  const reduced = await scope.apply('reduce', [x, axes], { operation, keepAxes });
  return keepAxes && x.dtype !== 'bool' && dice.chance(0.6) ? scope.apply('sub', [x, reduced]) : reduced;
});

const scan = alongAnAxis(async (scope, x, axis) => {
  const options = { operation: 'sum', exclusive: scope.dice.chance(0.3), reverse: scope.dice.chance(0.3) } as const;
  return scope.apply('scan', [await asNumeric(scope, x), [axis]], options);
});

const best = alongAnAxis(async (scope, x, axis) => {
  const { dice } = scope;
  if (!isExact(x)) return undefined;
  const dtype = dice.oneOf(['int32', 'int64']);
  if (dice.chance(0.4)) {
    const count = dice.between(1, Math.min(3, leastSize(x, axis)));
    return scope.applyAll('topK', [x, [count]], { axis, largest: dice.chance(0.5), dtype });
  }
  const places = await scope.apply(dice.oneOf(['argMax', 'argMin']), [x], { axis, keepAxes: true, dtype });
  return dice.chance(0.5) ? places : scope.apply('gatherElements', [await twinOf(scope, x), places], { axis });
});

/** Indices that are in range along an axis of `x`, from either end. Their shape may follow that of `x`. */
function indicesInto(scope: Scope, x: Sampled, axis: number, shapeFor: (shape: number[]) => number[]): Sampled {
  const { dice } = scope;
  const dtype: DType = dice.oneOf(['int32', 'int32', 'int64', 'int8', 'uint8', 'int16']);
  const draw = (shape: number[], size: number) => {
    const reach = Math.min(size, 128);
    return dice.integers(dtype, shape, dtype === 'uint8' ? 0 : -reach, reach - 1);
  };
  const shapes = shapesOf(x).map(shapeFor);
  const isFixed = shapes.every((shape) => shape.join() === shapes[0].join());
  if (isFixed && dice.chance(0.4)) return scope.constant(draw(shapes[0], leastSize(x, axis)));
  return scope.input((sample) => draw(shapes[sample], shapesOf(x)[sample][axis]));
}

const gather = alongAnAxis((scope, x, axis) => {
  const shape = scope.dice.oneOf([[], [1], [3], [5], [2, 3]]);
  return scope.apply('gather', [x, indicesInto(scope, x, axis, () => [...shape])], { axis });
});

const gatherElements = alongAnAxis((scope, x, axis) => {
  const count = scope.dice.size();
  return scope.apply('gatherElements', [x, indicesInto(scope, x, axis, (shape) => shape.with(axis, count))], { axis });
});

/** Indices may repeat: updates apply in order. */
function scattering(scope: Scope, x: Sampled): { operation: 'replace' | 'max' | 'min' | 'sum' } {
  return { operation: x.dtype === 'bool' ? 'replace' : scope.dice.oneOf(['replace', 'replace', 'max', 'min', 'sum']) };
}

const scatterElements = alongAnAxis(async (scope, x, axis) => {
  const count = scope.dice.between(1, 3);
  const indices = indicesInto(scope, x, axis, (shape) => shape.with(axis, count));
  const updates = await twinOf(scope, indices, x.dtype);
  return scope.apply('scatterElements', [x, indices, updates], { axis, ...scattering(scope, x) });
});

/** Takes rows out, changes them, and puts them in other places. */
const moveRows: Recipe = async (scope, x) => {
  if (rankOf(x) === 0) return undefined;
  const count = scope.dice.between(1, 3);
  const [from, to] = [0, 1].map(() => indicesInto(scope, x, 0, () => [count, 1]));
  const rows = await scope.apply('gatherND', [x, from]);
  const changed = await scope.apply(x.dtype === 'bool' ? 'xor' : 'sub', [rows, await partnerOf(scope, rows)]);
  return scope.apply('scatterND', [x, to, changed], scattering(scope, x));
};

/** The start is an input's value, or is computed from one in the same stage. */
const sliceByValue = alongAnAxis(async (scope, x, axis) => {
  if (scope.isInLoop) return undefined;
  const given = integerInput(scope, scope.dice.oneOf(['int64', 'int32', 'uint8']), [1], 0, 3);
  const start = scope.dice.chance(0.5)
    ? given
    : await scope.apply('floorMod', [await scope.cast(given, 'int64'), await sizeAlong(scope, x, axis)]);
  return scope.apply('slice', [x, start, [FAR], [axis]]);
});

/** The shape is the same in every run, so only the value tells the plans apart. */
const shiftByValue = alongAnAxis(async (scope, x, axis) => {
  const start = integerInput(scope, 'int64', [1], 0, Math.min(3, leastSize(x, axis) - 1));
  const parts = [
    await scope.apply('slice', [x, start, [FAR], [axis]]),
    await scope.apply('slice', [x, [0], start, [axis]]),
  ];
  return scope.apply('concat', parts, { axis });
});

const expandByValue: Recipe = async (scope, x) => {
  if (scope.isInLoop || (rankOf(x) > 0 && fixedSize(x, -1) !== 1)) return undefined;
  return scope.apply('expand', [x, integerInput(scope, 'int64', [1], 1, 5)]);
};

const keepWhereSet: Recipe = async (scope, x) => {
  if (scope.isInLoop || rankOf(x) === 0 || mostElements(x) > 500) return undefined;
  const places = await scope.apply('nonZero', [await twinOf(scope, x, 'bool')]);
  return scope.apply('gatherND', [x, await scope.apply('transpose', [places])]);
};

export const indexingRecipes: Recipes = [
  [reduce, 6],
  [scan, 1.5],
  [best, 2.5],
  [gather, 3],
  [gatherElements, 1],
  [scatterElements, 2],
  [moveRows, 2],
  [sliceByValue, 2],
  [shiftByValue, 1],
  [expandByValue, 2],
  [keepWhereSet, 1.5],
];
