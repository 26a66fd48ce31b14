// Attention as plain exports spell it out: `softmax(queries · keysᵀ * scale + masks) · values`.

import { indicesTo, scalarTypes } from '@tensel/ops/internal';
import { integerConstant, scalarConstant } from '../constant-ref.ts';
import type { GraphNode, Ref } from '../graph.ts';
import type { AttendAttributes } from '../operators/attend.ts';
import { type Formula, isSame, product } from '../shapes/formula.ts';
import { axesOf, axisIn, type KnownShape } from '../shapes/rules.ts';
import type { Fusion, Site } from './fusion.ts';
import { anyOf, type Captures, capture, exactly, made, type Pattern, scalarOf } from './match.ts';
import { type Mask, readScores, type Scores, scalingOf } from './scores.ts';

/** Adding a number this low gives that number, as putting it in the score's place would. */
const HIGHEST_FILL = -1e30;

const softmax = capture('softmax', made('softmax', capture('scores')));
const withCast = (pattern: Pattern): Pattern =>
  anyOf(pattern, made('cast', pattern), made('cast', made('cast', pattern)));
/** PyTorch's own attention gives 0 for a row that is wholly masked. */
const safeSoftmax = capture('safe', made('where', made('isNaN', softmax), exactly(0), softmax));

/** The tensor before it was scaled, and by what. */
function unscaled(given: Ref, site: Site): [Ref, number] {
  const [operand, factor] = scalingOf(site.makerOf(given), site) ?? [];
  if (!operand || factor === undefined || !Number.isFinite(factor)) return [given, 1];
  const [source, rest] = unscaled(operand, site);
  return [source, factor * rest];
}

/** Keys as `[..., tokens, size]`, from the right factor of the product. */
function keysOf({ inputs, attributes }: GraphNode, rank: number, site: Site): [Ref, number] {
  const [factor, outer] = unscaled(inputs[1] as Ref, site);
  if (attributes.transposeB) return [factor, outer];
  const [source, order] = site.madeBy(factor, 'transpose')?.inputs ?? [];
  const swapsLast = axesOf(order, rank)?.join() === [...indicesTo(rank - 2), rank - 1, rank - 2].join();
  if (!source || !swapsLast) return [site.emit('moveAxis', [factor], { from: -1, to: -2 }), outer];
  const [keys, inner] = unscaled(source, site);
  return [keys, outer * inner];
}

function hasShape(shape: KnownShape | undefined, ...sizes: (Formula | undefined)[]): boolean {
  return shape?.length === sizes.length && sizes.every((size, axis) => isSame(shape[axis], size));
}

/** The tensor before each of its heads was repeated for a group of queries' heads. */
function unrepeated(given: Ref, heads: Formula, site: Site): Ref {
  const { analysis } = site;
  const expanded = site.madeBy(given, 'reshape')?.inputs[0];
  const [spaced, list] = site.madeBy(expanded, 'expand')?.inputs ?? [];
  const source = (site.madeBy(spaced, 'unsqueeze') ?? site.madeBy(spaced, 'reshape'))?.inputs[0];
  const [result, wide, narrow, shape] = [given, expanded, spaced, source].map((ref) => analysis.shapeOf(ref));
  if (!source || shape?.length !== 4 || wide?.length !== 5 || result?.length !== 4) return given;
  // The reshape could not succeed if the tensor were larger than a size that both it and the expansion ask for.
  const keeps = (axis: number, wideAxis: number): boolean =>
    isSame(result[axis], wide[wideAxis]) || isSame(result[axis], analysis.valuesOf(list)?.at(wideAxis - 5));
  const mergesHeads = keeps(0, 0) && keeps(2, 3) && keeps(3, 4) && isSame(product([wide[1], wide[2]]), result[1]);
  const fitsQueries = typeof heads !== 'number' || isSame(heads, result[1]);
  return hasShape(narrow, shape[0], shape[1], 1, shape[2], shape[3]) && mergesHeads && fitsQueries ? source : given;
}

/** A mask for all places that is cut to the number of keys is taken whole, so that all layers share it. */
function uncut(mask: Ref, keys: Formula, site: Site): Ref | undefined {
  const [source, starts, ends, axes, steps] = site.madeBy(mask, 'slice')?.inputs ?? [];
  const rank = site.analysis.shapeOf(source)?.length ?? 0;
  const isFromStart =
    scalarOf(starts) === 0 && (!steps || scalarOf(steps) === 1) && axesOf(axes, rank)?.join() === `${rank - 1}`;
  return isFromStart && hasShape(site.analysis.valuesOf(ends), keys) ? source : undefined;
}

/** All masks as one tensor to add. */
function biasOf(masks: readonly Mask[], site: Site): Ref | undefined {
  const single = (ref: Ref): Ref =>
    ref.dtype === 'float32' ? ref : site.emit('cast', [ref], { to: 'float32' }, { dtype: 'float32' });
  let bias: Ref | undefined;
  for (const mask of masks) {
    if ('addend' in mask) {
      bias = bias ? site.emit('add', [single(bias), single(mask.addend)]) : mask.addend;
      continue;
    }
    const choices = [single(bias ?? scalarConstant('float32', 0)), single(mask.fill)];
    bias = site.emit(
      'where',
      [mask.condition, ...(mask.hides ? choices.reverse() : choices)],
      {},
      { dtype: 'float32' },
    );
  }
  return bias;
}

/** Turns the concatenation of a cache and new tokens into the operator that says so. */
function markAppend(tokens: Ref, site: Site): void {
  const concat = site.madeBy(tokens, 'concat');
  if (concat?.inputs.length !== 2 || axisIn(concat.attributes.axis as number, 4) !== 2) return;
  const [past] = (site.madeBy(concat.inputs[0], 'cast') ?? concat).inputs;
  if (site.makerOf(past)) return;
  if (!concat.inputs.every((ref) => site.analysis.shapeOf(ref)?.length === 4 && ref?.dtype === tokens.dtype)) return;
  site.replacements.set(concat, { ...concat, operator: 'appendTokens', attributes: {} });
}

function obstacleIn({ softmax, safe }: Captures, { product: first, masks }: Scores, site: Site): string | undefined {
  const { root, analysis } = site;
  const { attributes } = site.makerOf(softmax) as GraphNode;
  const [rank, ...ranks] = [first.inputs[0], first.inputs[1], root.inputs[1], softmax].map(
    (ref) => analysis.shapeOf(ref)?.length,
  );
  if (scalarTypes[softmax.dtype] !== 'f32' || scalarTypes[root.outputs[0].dtype] !== 'f32')
    return `it works on ${softmax.dtype}`;
  if (rank === undefined || ranks.includes(undefined)) return 'the ranks of its tensors do not follow from the inputs';
  if (rank > 4 || rank < 2 || ranks.some((other) => other !== rank))
    return 'its tensors do not all have two, three or four axes';
  if (attributes.log || axisIn(attributes.axis as number, rank) !== rank - 1)
    return 'its softmax is no plain one over the keys';
  if (first.attributes.transposeA || root.attributes.transposeA || root.attributes.transposeB)
    return 'its products are transposed';
  if (site.isShared(safe ?? softmax)) return 'its weights are needed elsewhere';
  const isWeak = (mask: Mask): boolean => 'fill' in mask && !((scalarOf(mask.fill, rank) ?? 0) <= HIGHEST_FILL);
  return masks.some(isWeak) ? 'a mask puts a number in the place of scores that does not outweigh them' : undefined;
}

export const attentionFusion: Fusion = {
  name: 'attention',
  roots: ['matmul'],
  pattern: made('matmul', withCast(anyOf(softmax, safeSoftmax)), capture('values')),
  rewrite(captures, site) {
    const { analysis } = site;
    const scores = readScores(captures.scores, site);
    if (!scores) return 'its scores are no product with a scale, a cap and masks, in that order';
    const obstacle = obstacleIn(captures, scores, site);
    if (obstacle) return obstacle;

    site.origin = (site.makerOf(captures.softmax) as GraphNode).origin;
    const [queries, queryScale] = unscaled(scores.product.inputs[0] as Ref, site);
    const shape = analysis.shapeOf(queries) as KnownShape;
    const [givenKeys, keyScale] = keysOf(scores.product, shape.length, site);
    const given = [givenKeys, captures.values];
    const shared = given.map((ref) => unrepeated(ref, shape[1], site));
    const areShared = shape.length === 4 && shared.every((ref, index) => ref !== given[index]);
    const [keys, values] = areShared ? shared : given;
    for (const tokens of [keys, values]) markAppend(tokens, site);

    const bias = biasOf(scores.masks, site);
    const whole = bias && uncut(bias, analysis.shapeOf(keys)?.at(-2) as Formula, site);
    const attributes: AttendAttributes = {
      scale: scores.scale * queryScale * keyScale,
      softcap: scores.softcap,
      reach: [Infinity, Infinity],
      whenBlind: captures.safe ? 'zero' : 'nan',
      maskFit: whole ? 'prefix' : 'exact',
    };
    const added = shape.length < 4 ? integerConstant([4 - shape.length], indicesTo(4 - shape.length)) : undefined;
    const operands = [queries, keys, values].map((ref) => (added ? site.emit('unsqueeze', [ref, added]) : ref));
    const result = site.emit('attend', [...operands, whole ?? bias], attributes, { dtype: site.root.outputs[0].dtype });
    return added ? site.emit('squeeze', [result, added]) : result;
  },
};
