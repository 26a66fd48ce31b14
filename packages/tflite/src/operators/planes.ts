// Pools, resizes and the other layers on images that have no weights.
import type { Ref } from '@tensel/graph';
import { checkShape } from '@tensel/ops/internal';
import type { Node, Translator, Translators } from '../node.ts';
import { Block, Lrn, Pool, ResizeBilinear, ResizeNearest } from '../slots.ts';
import { slidingOf } from './convolution.ts';

function pool(node: Node, name: 'maxPool' | 'averagePool', x: Ref): Ref {
  const sizes = [Pool.height, Pool.width].map((slot) => node.options.int(slot));
  return node.apply(name, [x], { ...slidingOf(node, [Pool.strideY, Pool.strideX]), sizes });
}

const pooling =
  (apply: (node: Node, x: Ref) => Ref): Translator =>
  (node) =>
    node.fromPlanes(node.activate(apply(node, node.planes()), Pool.activation));

const blocks =
  (name: 'depthToSpace' | 'spaceToDepth'): Translator =>
  (node) =>
    node.fromPlanes(node.apply(name, [node.planes()], { blockSize: node.options.int(Block.size) }));

/** In TFLite's own float32 steps, which decide where a position lies just on the edge of a pixel. */
function nearestIndices(node: Node, inSize: Ref, outSize: Ref): Ref {
  const { options } = node;
  const alignsCorners = options.flag(ResizeNearest.alignsCorners);
  const [from, to] = [inSize, outSize].map((size) => node.cast(size, 'float32'));
  const step = alignsCorners ? node.div(node.sub(from, 1), node.larger(node.sub(to, 1), 1)) : node.div(from, to);
  const positions = node.mul(node.add(node.range(0, to, 1), options.flag(ResizeNearest.isHalfPixel) ? 0.5 : 0), step);
  const whole = alignsCorners ? node.roundAway(positions) : node.floor(positions);
  return node.cast(node.smaller(whole, node.sub(from, 1)), 'int32');
}

/** Whether each pixel is sure to be just repeated, which needs no gather. */
function onlyRepeats(node: Node, sizes: Ref): boolean {
  const factors = node.numbers(sizes)?.map((size, axis) => size / (node.sizeAt(0, 1 + axis) ?? Number.NaN));
  const isHalfPixel = node.options.flag(ResizeNearest.isHalfPixel);
  const isExact = (factor: number): boolean =>
    Number.isInteger(factor) && (isHalfPixel || Number.isInteger(Math.log2(factor)));
  return !node.options.flag(ResizeNearest.alignsCorners) && (factors?.every(isExact) ?? false);
}

export const planeTranslators: Translators = {
  AVERAGE_POOL_2D: pooling((node, x) => pool(node, 'averagePool', x)),
  L2_POOL_2D: pooling((node, x) => node.sqrt(pool(node, 'averagePool', node.square(x)))),
  MAX_POOL_2D: pooling((node, x) => pool(node, 'maxPool', x)),
  DEPTH_TO_SPACE: blocks('depthToSpace'),
  SPACE_TO_DEPTH: blocks('spaceToDepth'),
  BATCH_TO_SPACE_ND: (node, x, sizes, crops) => node.batchToSpace(x, sizes, crops),
  SPACE_TO_BATCH_ND: (node, x, sizes, padding) => node.spaceToBatch(x, sizes, padding),

  /** Here `alpha` scales the sum of the squares, not their mean. */
  LOCAL_RESPONSE_NORMALIZATION(node) {
    const size = 2 * node.options.int(Lrn.radius) + 1;
    const [bias, alpha, beta] = [Lrn.bias, Lrn.alpha, Lrn.beta].map((slot) => node.options.float(slot));
    return node.fromPlanes(node.apply('localResponseNorm', [node.planes()], { size, alpha: alpha * size, beta, bias }));
  },

  RESIZE_BILINEAR(node, _x, sizes) {
    const isHalfPixel = node.options.flag(ResizeBilinear.isHalfPixel);
    const corners = node.options.flag(ResizeBilinear.alignsCorners) ? 'align-corners' : 'asymmetric';
    const attributes = { filter: 'linear', axes: [2, 3], coordinates: isHalfPixel ? 'half-pixel' : corners } as const;
    return node.fromPlanes(node.apply('resize', [node.planes(), undefined, sizes], attributes));
  },

  RESIZE_NEAREST_NEIGHBOR(node, _x, sizes) {
    const x = node.planes();
    if (onlyRepeats(node, sizes)) {
      const attributes = {
        filter: 'nearest',
        axes: [2, 3],
        coordinates: 'tf-half-pixel-for-nn',
        rounding: 'floor',
      } as const;
      return node.fromPlanes(node.apply('resize', [x, undefined, sizes], attributes));
    }
    // Before the indices for a vast result are worked out.
    checkShape([...(node.numbers(sizes) ?? []), node.sizeAt(0, 3) ?? 1], 4);
    const resized = [2, 3].reduce((planes, axis) => {
      const indices = nearestIndices(node, node.pick(node.shape(x), axis, 0), node.pick(sizes, axis - 2, 0));
      return node.apply('gather', [planes, indices], { axis });
    }, x);
    return node.fromPlanes(resized);
  },
};
