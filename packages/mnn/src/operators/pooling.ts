import type { AttributesOf, Ref } from '@tensel/graph';
import { flattenFeatures } from '@tensel/graph/internal';
import { choose, type Table } from '@tensel/graph/internal/flatbuffers';
import type { Node, Translators } from '../node.ts';
import { Pool, Pool3D, Tag } from '../slots.ts';
import { paddingIn, padModeIn, pairIn } from './window.ts';

export function poolingIn(fields: Table, slot: number, fallback = 0): 'max' | 'mean' {
  return choose('pooling', fields.byte(slot, fallback), ['max', 'mean']);
}

function poolAll(node: Node, x: Ref, operation: 'max' | 'mean'): Ref {
  return node.channelsFirst(x, (planes) => node.apply('globalPool', [planes], { operation }));
}

/** Where in its plane each maximum lies. Among equals it is the first. */
function placesOfMaxima(node: Node, planes: Ref, attributes: AttributesOf<'clampedPool'>): Ref {
  const { sizes, strides, totalPadding, before } = attributes;
  // This is enough for every window that the result has, and those past them are cut off.
  const after = sizes.map((size, axis) => size + strides[axis] + totalPadding[axis]);
  const padding = before === 'same' ? 'same-upper' : [...before, ...after];
  const all = node.apply('maxPoolIndices', [planes], { sizes, strides, padding });
  const places = node.slice(all, [0, 0, 0, 0], node.shape(node.apply('clampedPool', [planes], attributes)));
  const area = node.reduce(node.apply('shape', [planes], { start: 2 }), undefined, 'product');
  const starts = node.reshape(node.range(0, node.size(planes), area), node.apply('shape', [planes], { end: 2 }));
  return node.cast(node.max(node.sub(places, node.fitRank(starts, [4])), 0), 'int32');
}

function placeOfLargest(node: Node, planes: Ref): Ref {
  const places = node.apply('argMax', [flattenFeatures(node, planes)], { axis: 2, dtype: 'int32' });
  return node.fitRank(places, node.rank(planes));
}

export const poolingTranslators: Translators = {
  Pooling(node, x) {
    const fields = node.parameters(Tag.Pool);
    const operation = poolingIn(fields, Pool.type);
    const givesPlaces = operation === 'max' && node.op.outputs.length > 1;
    if (fields.flag(Pool.isGlobal)) {
      const result = poolAll(node, x, operation);
      return givesPlaces ? [result, node.channelsFirst(x, (planes) => placeOfLargest(node, planes))] : result;
    }
    const padMode = padModeIn(fields, Pool.padMode);
    const pads = fields.ints(Pool.pads);
    const even = pairIn(fields, Pool.padX);
    // `pads` holds top, left, bottom and right, or only top and bottom.
    const [top = 0, left = 0, bottom = 0, right = 0] =
      pads?.length === 2 ? [pads[0], 0, pads[1]] : (pads ?? [...even, ...even]);
    const attributes = {
      operation,
      sizes: pairIn(fields, Pool.kernelX),
      strides: pairIn(fields, Pool.strideX),
      totalPadding: [top + bottom, left + right],
      before: { stated: pads?.length === 4 ? [top, left] : even, valid: [0, 0], same: 'same' as const }[padMode],
      ceil: padMode === 'stated' && fields.flag(Pool.ceilModel, true),
      // By default, always or never.
      countPadding: choose('counting', fields.byte(Pool.countType), [padMode === 'stated' && !pads, true, false]),
    };
    const values = operation === 'max' ? x : node.cast(x, 'float32');
    const result = node.onPlanes(values, (planes) => node.apply('clampedPool', [planes], attributes));
    if (!givesPlaces) return node.cast(result, x.dtype);
    return [result, node.onPlanes(x, (planes) => placesOfMaxima(node, planes, attributes))];
  },

  Pooling3D(node, x) {
    const fields = node.parameters(Tag.Pool3D);
    const operation = poolingIn(fields, Pool3D.type);
    if (fields.flag(Pool3D.isGlobal)) return poolAll(node, x, operation);
    const padMode = padModeIn(fields, Pool3D.padMode);
    // MNN pools planes and then depth, and counts the padding of planes only.
    const poolAxes = (volume: Ref, isDepth: boolean): Ref => {
      const only = (slot: Pool3D, others: number): number[] =>
        [0, 1, 2].map((axis) => ((axis === 0) === isDepth ? (fields.ints(slot) ?? [0, 0, 0])[axis] : others));
      const pads = only(Pool3D.pads, 0);
      return node.apply(operation === 'max' ? 'maxPool' : 'averagePool', [volume], {
        sizes: only(Pool3D.kernels, 1),
        strides: only(Pool3D.strides, 1),
        padding: paddingIn(fields, Pool3D.padMode, [...pads, ...pads]),
        countPadding: padMode === 'stated' && !isDepth,
      });
    };
    return node.channelsFirst(x, (volume) => poolAxes(poolAxes(volume, false), true));
  },
};
