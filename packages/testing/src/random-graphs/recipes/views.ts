import { axesOf, fixedSize, haveSameShapes, leastSize, rankOf, type Sampled, shapesOf } from '../sampled.ts';
import type { Recipe, Recipes, Scope } from '../scope.ts';
import { sizeAlong } from './operands.ts';

/** Past the end of any axis. */
export const FAR = 2 ** 20;

/** A recipe along one axis, which scalars do not suit. */
export function alongAnAxis(make: (scope: Scope, x: Sampled, axis: number) => ReturnType<Recipe>): Recipe {
  return async (scope, x) => (rankOf(x) > 0 ? make(scope, x, scope.dice.oneOf(axesOf(x))) : undefined);
}

const transpose: Recipe = async (scope, x) =>
  rankOf(x) > 1 ? scope.apply('transpose', [x, scope.dice.shuffled(axesOf(x))]) : undefined;

const slice = alongAnAxis((scope, x, axis) => {
  const { dice } = scope;
  const skipped = dice.between(0, Math.min(3, leastSize(x, axis) - 1));
  const step = dice.oneOf([1, 1, 1, 2, 3, -1, -2]);
  const end = leastSize(x, axis) > skipped + 1 && dice.chance(0.4) ? -1 : FAR;
  const bounds = step > 0 ? [[skipped], [end]] : [[-1 - skipped], [-FAR]];
  return scope.apply('slice', [x, ...bounds, [axis], [step]]);
});

const reshape: Recipe = (scope, x) => {
  const { dice } = scope;
  const axis = dice.between(0, rankOf(x));
  if (dice.chance(0.25)) return scope.apply('flatten', [x], { axis });
  if (dice.chance(0.25)) return scope.apply('unsqueeze', [x, [axis]]);
  if (fixedSize(x, axis) === 1) return scope.apply('squeeze', [x, [axis]]);
  const kept = axesOf(x).flatMap((each) => (dice.chance(0.6) && fixedSize(x, each)) || []);
  return scope.apply('reshape', [x, dice.shuffled([...kept, -1])]);
};

const expand: Recipe = async (scope, x) => {
  const axis = scope.dice.between(0, rankOf(x));
  const widened = await scope.apply('unsqueeze', [x, [axis]]);
  return scope.apply('expand', [
    widened,
    axesOf(widened).map((each) => (each === axis ? scope.dice.between(2, 3) : 1)),
  ]);
};

const tile = alongAnAxis((scope, x, axis) =>
  scope.apply('tile', [x, axesOf(x).map((each) => (each === axis ? 3 : 1))]),
);

const concat = alongAnAxis((scope, x, axis) => {
  const { dice } = scope;
  const fits = (other: Sampled): boolean => other.dtype === x.dtype && haveSameShapes(other, x, axis);
  const others = Array.from({ length: dice.between(1, 2) }, () => {
    const size = dice.size();
    const found = dice.chance(0.7) && scope.find(fits);
    return found || scope.input((sample) => dice.tensor(x.dtype, shapesOf(x)[sample].with(axis, size)));
  });
  return scope.apply('concat', dice.shuffled([x, ...others]), { axis });
});

const split = alongAnAxis(async (scope, x, axis) => {
  const size = fixedSize(x, axis);
  if (leastSize(x, axis) < 2) return undefined;
  const first = scope.dice.between(1, leastSize(x, axis) - 1);
  return scope.applyAll('split', [x, size && [first, size - first]], { axis, count: 2 });
});

const pad: Recipe = async (scope, x) => {
  const { dice } = scope;
  if (rankOf(x) === 0) return undefined;
  const mode = dice.oneOf(['constant', 'constant', 'constant', 'edge', 'reflect', 'symmetric', 'wrap']);
  const amounts = [...axesOf(x), ...axesOf(x)].map((axis) =>
    dice.chance(0.35) ? dice.between(leastSize(x, axis) > 2 ? -1 : 1, 3) : 0,
  );
  return scope.apply('pad', [x, amounts, dice.oneOf([undefined, 1])], { mode });
};

/** Reshapes to the input's own sizes in another order. */
const reshapeBySizes: Recipe = async (scope, x) => {
  if (rankOf(x) < 2) return undefined;
  const order = scope.dice.shuffled(axesOf(x));
  const sizes = await scope.apply('gather', [await scope.apply('shape', [x]), order], { axis: 0 });
  return scope.apply('reshape', [x, sizes]);
};

const secondHalf = alongAnAxis(async (scope, x, axis) => {
  const middle = await scope.apply('div', [await sizeAlong(scope, x, axis), 2]);
  return scope.apply('slice', [x, middle, [FAR], [axis]]);
});

/** Sizes as data: a plan that is reused for another shape gives wrong values, not only a wrong shape. */
const sizesAsValues = alongAnAxis(async (scope, x, axis) => {
  if (x.dtype === 'bool') return scope.apply('shape', [x], { dtype: 'int32' });
  const last = rankOf(x) - 1;
  const counted = scope.dice.chance(0.5)
    ? await sizeAlong(scope, x, axis)
    : await scope.apply('range', [0, await sizeAlong(scope, x, last), 1]);
  return scope.apply('add', [x, await scope.cast(counted, x.dtype)]);
});

export const viewRecipes: Recipes = [
  [transpose, 7],
  [slice, 8],
  [reshape, 5],
  [expand, 2],
  [tile, 1],
  [concat, 6],
  [split, 3],
  [pad, 3],
  [reshapeBySizes, 2],
  [secondHalf, 1],
  [sizesAsValues, 2],
];
