// Convolutions, pools, products, norms and recurrent layers, with what usually follows them.
import { isFloat } from '@tensel/ops/internal';
import { fixedSize, isExact, leastSize, mostElements, rankOf, type Sampled } from '../sampled.ts';
import type { Recipe, Recipes, Scope } from '../scope.ts';
import { tensorOf } from '../tensors.ts';
import { activation } from './elementwise.ts';
import { asFloat, asNumeric, twinOf } from './operands.ts';
import { alongAnAxis } from './views.ts';

/** A line or a plane with a fixed count of channels. */
function isFeatureMap(x: Sampled): boolean {
  return (rankOf(x) === 3 || rankOf(x) === 4) && (fixedSize(x, 1) ?? Infinity) <= 24;
}

function featureMapFrom(scope: Scope, x: Sampled): Sampled {
  const { dice } = scope;
  if (isFeatureMap(x)) return x;
  const sizes = [dice.between(1, 2), dice.oneOf([1, 3, 4, 5, 8, 17]), 'open', 'open'] as const;
  return scope.find(isFeatureMap) ?? scope.openInput(dice.oneOf(['float32', 'float32', 'float16']), sizes);
}

const channelsOf = (x: Sampled): number => fixedSize(x, 1) as number;

/** Some of a scale, a residual, an activation and a narrowing cast. Those in between may be used again. */
async function withEpilogue(scope: Scope, result: Sampled): Promise<Sampled[]> {
  const { dice } = scope;
  const shared: Sampled[] = [];
  let last = result;
  const follow = (next: Sampled): void => {
    if (dice.chance(0.12)) shared.push(last);
    last = next;
  };
  if (isFeatureMap(last) && dice.chance(0.3)) {
    const scales = scope.weights(last.dtype, [channelsOf(last), 1, 1].slice(0, rankOf(last) - 1));
    follow(await scope.apply(dice.oneOf(['mul', 'add', 'sub']), dice.shuffled([last, scales])));
  }
  if (dice.chance(0.2)) follow((await activation(scope, last)) as Sampled);
  if (dice.chance(0.4)) follow(await scope.apply('add', dice.shuffled([last, await twinOf(scope, last)])));
  if (dice.chance(0.5)) follow((await activation(scope, last)) as Sampled);
  if (dice.chance(0.2)) follow(await scope.cast(last, isExact(last) ? dice.dtype() : 'float16'));
  return [...shared, last];
}

const conv: Recipe = async (scope, given) => {
  const { dice } = scope;
  const x = await asFloat(scope, featureMapFrom(scope, given));
  const channels = channelsOf(x);
  const groups = dice.oneOf([1, 1, channels, channels % 2 === 0 ? 2 : 1]);
  const outputs = dice.chance(0.5) ? channels : groups * (groups > 2 ? 2 : dice.size());
  const sizes = dice
    .oneOf([
      [1, 1],
      [1, 1],
      [3, 3],
      [3, 3],
      [2, 2],
      [1, 5],
    ])
    .slice(4 - rankOf(x));
  const weights = scope.weights(x.dtype, [outputs, channels / groups, ...sizes], sizes[0] === 1 ? 1 : 0.5);
  const bias = dice.chance(0.6) ? scope.weights(x.dtype, [outputs]) : undefined;
  const [strides, dilations] = [0.2, 0.1].map((chance) => sizes.map(() => (dice.chance(chance) ? 2 : 1)));
  const padding = dice.oneOf(['same-upper', 'same-lower']);
  return withEpilogue(scope, await scope.apply('conv', [x, weights, bias], { groups, strides, dilations, padding }));
};

/** Padding of its own before a convolution, which a pass may move into it. */
const paddedConv: Recipe = async (scope, given) => {
  const { dice } = scope;
  const x = await asFloat(scope, featureMapFrom(scope, given));
  const sizes = [2, 3].slice(4 - rankOf(x));
  const before = sizes.map((size) => dice.between(0, size - 1));
  const after = sizes.map((size, axis) => size - 1 - before[axis]);
  const padded = await scope.apply('pad', [x, [0, 0, ...before, 0, 0, ...after], dice.oneOf([undefined, 0, 1])]);
  const weights = scope.weights(x.dtype, [dice.size(), channelsOf(x), ...sizes], 0.5);
  return withEpilogue(scope, await scope.apply('conv', [padded, weights]));
};

const convTranspose: Recipe = async (scope, given) => {
  const x = await asFloat(scope, featureMapFrom(scope, given));
  if (mostElements(x) > 500) return undefined;
  const sizes = [2, scope.dice.between(2, 3)].slice(4 - rankOf(x));
  const weights = scope.weights(x.dtype, [channelsOf(x), scope.dice.between(1, 3), ...sizes]);
  return withEpilogue(scope, await scope.apply('convTranspose', [x, weights], { strides: sizes.map(() => 2) }));
};

const pool: Recipe = async (scope, given) => {
  const { dice } = scope;
  const x = await asNumeric(scope, featureMapFrom(scope, given));
  const sizes = [dice.between(1, 3), dice.between(2, 3)].slice(4 - rankOf(x));
  const window = { sizes, strides: sizes.map(() => dice.between(1, 2)), padding: 'same-upper' } as const;
  const operator = isFloat(x.dtype) && dice.chance(0.4) ? 'averagePool' : 'maxPool';
  return withEpilogue(scope, await scope.apply(operator, [x], window));
};

/** Squeeze and excitation: what lies between the pool and the product has the same shapes at every size. */
const channelGate: Recipe = async (scope, given) => {
  const x = await asFloat(scope, featureMapFrom(scope, given));
  const pooled = await scope.apply('globalPool', [x], { operation: scope.dice.oneOf(['mean', 'max']) });
  const weights = scope.weights(x.dtype, [channelsOf(x), channelsOf(x), 1, 1].slice(0, rankOf(x)));
  return scope.apply('mul', [x, await scope.apply('sigmoid', [await scope.apply('conv', [pooled, weights])])]);
};

const resize: Recipe = async (scope, given) => {
  const { dice } = scope;
  const x = await asFloat(scope, featureMapFrom(scope, given));
  const factors = [1, 1, dice.oneOf([1, 2]), dice.oneOf([1.5, 2])].slice(0, rankOf(x));
  const scales = scope.constant(tensorOf('float32', [factors.length], factors));
  return scope.apply('resize', [x, scales], { filter: dice.oneOf(['nearest', 'linear']) });
};

const matmul: Recipe = async (scope, given) => {
  const { dice } = scope;
  if (rankOf(given) === 0) return undefined;
  const x = dice.chance(0.75) ? await asFloat(scope, given) : await asNumeric(scope, given);
  const depth = fixedSize(x, -1);
  if (depth && depth <= 40 && dice.chance(0.75)) {
    const transposeB = dice.chance(0.3);
    const columns = dice.oneOf([depth, dice.size(), 19]);
    const weights = scope.weights(x.dtype, transposeB ? [columns, depth] : [depth, columns]);
    return withEpilogue(scope, await scope.apply('matmul', [x, weights], { transposeB }));
  }
  if (rankOf(x) < 2 || mostElements(x) > 300) return undefined;
  const transposes = dice.chance(0.5) ? { transposeA: true } : { transposeB: true };
  return withEpilogue(scope, await scope.apply('matmul', [x, await twinOf(scope, x)], transposes));
};

const integerMatmul: Recipe = async (scope, x) => {
  const depth = fixedSize(x, -1);
  if (!depth || (x.dtype !== 'int8' && x.dtype !== 'uint8')) return undefined;
  const weights = await scope.cast(scope.weights('int8', [depth, scope.dice.size()]), 'float32');
  return scope.apply('integerMatmul', [await scope.cast(x, 'float32'), weights]);
};

const softmax = alongAnAxis(async (scope, x, axis) =>
  scope.apply('softmax', [await asFloat(scope, x)], { axis, log: scope.dice.chance(0.3) }),
);

/** Large, so that a row of equal values does not magnify its roundings. */
const EPSILON = 0.25;

const layerNorm = alongAnAxis(async (scope, given, axis) => {
  const x = await asFloat(scope, given);
  const width = scope.dice.chance(0.6) && fixedSize(x, -1);
  const parameters = width ? [scope.weights(x.dtype, [width]), scope.weights(x.dtype, [width])] : [];
  return scope.apply('layerNorm', [x, ...parameters], { axis, epsilon: EPSILON, centred: scope.dice.chance(0.7) });
});

const channelNorm: Recipe = async (scope, given) => {
  const x = await asFloat(scope, featureMapFrom(scope, given));
  const [scale, bias, mean] = [1, 1, 1].map((largest) => scope.weights(x.dtype, [channelsOf(x)], largest));
  if (scope.dice.chance(0.4)) return scope.apply('groupNorm', [x, scale, bias], { epsilon: EPSILON });
  const variance = scope.constant(scope.dice.integers(x.dtype, [channelsOf(x)], 0, 3));
  return scope.apply('batchNorm', [x, scale, bias, mean, variance], { epsilon: EPSILON });
};

const GATES = { rnn: 1, gru: 3, lstm: 4 };

const recurrent: Recipe = async (scope, given) => {
  const { dice } = scope;
  const isSequence = (x: Sampled): boolean =>
    rankOf(x) === 3 && (fixedSize(x, 2) ?? Infinity) <= 9 && leastSize(x, 0) <= 9 && mostElements(x) <= 400;
  const found = isSequence(given) ? given : scope.find(isSequence);
  const x = await asFloat(scope, found ?? scope.openInput('float32', ['open', dice.between(1, 3), dice.size()]));
  const kind = dice.oneOf(['rnn', 'gru', 'lstm']);
  const direction = dice.oneOf(['forward', 'reverse', 'bidirectional']);
  const directions = direction === 'bidirectional' ? 2 : 1;
  const hidden = dice.oneOf([1, 3, 5]);
  const rows = GATES[kind] * hidden;
  const batch = fixedSize(x, 1);
  const operands = [
    x,
    scope.weights(x.dtype, [directions, rows, leastSize(x, 2)], 0.5),
    scope.weights(x.dtype, [directions, rows, hidden], 0.25),
    dice.chance(0.7) ? scope.weights(x.dtype, [directions, 2 * rows], 0.5) : undefined,
    undefined,
    batch && dice.chance(0.5) ? scope.weights(x.dtype, [directions, batch, hidden]) : undefined,
  ];
  return dice.shuffled(await scope.applyAll(kind, operands, { direction })).slice(0, 2);
};

export const layerRecipes: Recipes = [
  [conv, 9],
  [paddedConv, 1],
  [convTranspose, 1],
  [pool, 4],
  [channelGate, 1],
  [resize, 1],
  [matmul, 6],
  [integerMatmul, 3],
  [softmax, 2],
  [layerNorm, 2],
  [channelNorm, 2],
  [recurrent, 1.5],
];
