// Branches and loops. Their blocks grow by the same recipes, so they nest and use the variables around them.
import type { DType } from 'tensel';
import { haveSameShapes, leastSize, mostElements, rankOf, type Sampled, shapesOf } from '../sampled.ts';
import type { Recipe, Recipes, Scope } from '../scope.ts';
import { tensorOf, unstack } from '../tensors.ts';
import { conditionFrom, exactOne, integerInput } from './operands.ts';

const DEEPEST = 2;

const isRoomFor = (scope: Scope, x: Sampled): boolean => scope.depth < DEEPEST && mostElements(x) <= 600;

/** The block's last result, or `fallback` if that cannot be built on. */
function lastResult(scope: Scope, fallback: Sampled): Sampled {
  return scope.find((candidate) => candidate === scope.results.at(-1)) ?? fallback;
}

/** A variable with the dtype and the shapes of `like`, which depends on the block's last result. */
async function successorOf(scope: Scope, like: Sampled): Promise<Sampled> {
  const last = lastResult(scope, like);
  if (haveSameShapes(last, like)) return scope.cast(last, like.dtype);
  const base = scope.find((other) => other.dtype === like.dtype && haveSameShapes(other, like)) as Sampled;
  const summary = await scope.cast(await scope.apply('reduce', [last], { operation: 'max' }), like.dtype);
  return scope.apply(like.dtype === 'bool' ? 'xor' : 'sub', [base, summary]);
}

const branch: Recipe = async (scope, x) => {
  const { dice } = scope;
  if (!isRoomFor(scope, x)) return undefined;
  const condition = dice.chance(0.5)
    ? integerInput(scope, 'bool', [], 0, 1)
    : await conditionFrom(scope, exactOne(scope, x));
  const mayDifferInShape = !scope.isInLoop && dice.chance(0.5);
  const hasSecondOutput = dice.chance(0.3);
  const makeBranch = async () => {
    const inner = scope.nested('branch');
    inner.offer(x);
    await inner.grow(dice.between(0, 3));
    const result = mayDifferInShape
      ? await inner.apply('reshape', [await inner.cast(lastResult(inner, x), x.dtype), [-1]])
      : await successorOf(inner, x);
    return inner.block([], hasSecondOutput ? [dice.oneOf([x, result]), result] : [result]);
  };
  const blocks = { whenTrue: await makeBranch(), whenFalse: await makeBranch() };
  return scope.add({ operator: 'if', operands: [condition], attributes: {}, blocks });
};

/** A scalar input of a loop's body, with its value in the first iteration. */
function scalarParameter(body: Scope, dtype: DType, first: number): Sampled {
  return body.variable(body.constant(tensorOf(dtype, [], [first])).samples);
}

const loop: Recipe = async (scope, x) => {
  const { dice } = scope;
  if (!isRoomFor(scope, x)) return undefined;
  // Inside another loop, the count of iterations, and so the shapes of the results, must not depend on its values.
  const endsEarly = !scope.isInLoop && dice.chance(0.4);
  const limit = dice.chance(0.5)
    ? scope.constant(tensorOf('int64', [], [dice.between(1, 3)]))
    : integerInput(scope, 'int64', [], 0, 3);
  const firstCondition = endsEarly ? scope.constant(tensorOf('bool', [], [1])) : undefined;

  const body = scope.nested('body');
  const counter = scalarParameter(body, 'int64', 0);
  const condition = scalarParameter(body, 'bool', 1);
  const [previous, current] = [x, x].map(({ samples }) => body.offer(body.variable(samples)));
  if (x.dtype !== 'bool' && dice.chance(0.5))
    body.offer(await body.apply('add', [current, await body.cast(counter, x.dtype)]));
  await body.grow(dice.between(1, 3));
  const next = await successorOf(body, current);
  const goesOn = endsEarly ? await conditionFrom(body, exactOne(body, next)) : condition;
  // One carried tensor takes the other's place, which shows a buffer that is reused too soon.
  const inputs = [counter, condition, previous, current];
  const outputs = [goesOn, current, next];
  const operands = [limit, firstCondition, x, x];
  if (rankOf(x) > 0 && dice.chance(0.4)) {
    // It grows with each iteration, as a decoder's cache does.
    const history = body.variable(x.samples);
    inputs.push(history);
    outputs.push(await body.apply('concat', [history, next], { axis: dice.between(0, rankOf(x) - 1) }));
    operands.push(x);
  }
  if (dice.chance(0.5)) outputs.push(lastResult(body, counter));
  const blocks = { body: body.block(inputs, outputs) };
  return (await scope.add({ operator: 'loop', operands, attributes: {}, blocks })).slice(dice.between(0, 1));
};

const eachSlice: Recipe = async (scope, x) => {
  const { dice } = scope;
  if (!isRoomFor(scope, x) || rankOf(x) === 0 || shapesOf(x).some(([count]) => count > 5)) return undefined;
  const initial = await scope.apply('gather', [x, scope.constant(tensorOf('int32', [], [leastSize(x, 0) - 1]))], {
    axis: 0,
  });

  const body = scope.nested('body');
  const state = body.offer(body.variable(initial.samples));
  const slice = body.offer(
    body.variable(x.samples.map(({ tensor, error }) => ({ tensor: unstack(tensor)[0], error }))),
  );
  body.offer(await body.apply(x.dtype === 'bool' ? 'xor' : 'sub', [slice, state]));
  await body.grow(dice.between(1, 2));
  const outputs = [await successorOf(body, state), dice.chance(0.8) ? lastResult(body, state) : state];
  const blocks = { body: body.block([state, slice], outputs) };
  return scope.add({ operator: 'eachSlice', operands: [initial, x], attributes: { sliced: 1 }, blocks });
};

export const controlRecipes: Recipes = [
  [branch, 4],
  [loop, 2.5],
  [eachSlice, 2.5],
];
