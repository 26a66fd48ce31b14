// Sampling at positions that are only known at run time. What lies past an edge comes from the sampler's rules.

import { sliceAxis } from '@tensel/ir/internal';
import {
  call,
  checkShape,
  convert,
  denseStrides,
  type Expression,
  formatShape,
  invalidInput,
  isFloat,
  select,
  sizeOf,
} from '@tensel/ops/internal';
import { BORDER, cubicKernel, type IndexAddressing, periodOf } from '@tensel/sampler/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { channelsFirst, channelsLast } from '../conv.ts';
import { gather } from '../indexing.ts';
import { padAxis } from '../joining.ts';
import { expectRank, sliceAt } from '../layout.ts';
import type { Implementations } from '../operator.ts';
import { polynomialAt } from '../polynomial.ts';
import { countTo, positionsAlong } from '../positions.ts';
import type { GridSampling, gridSampleSignatures } from './signatures/grid-sample.ts';

export interface PointSampling {
  /** `nearest` rounds halves to even. */
  filter: 'nearest' | 'linear' | 'cubic';
  addressing: IndexAddressing;
}

interface Tap {
  /** A row of the channels-last input, or `BORDER`. */
  place: TensorView;
  weight?: TensorView;
}

const TAP_OFFSETS = { nearest: [0], linear: [0, 1], cubic: [-1, 0, 1, 2] };
const CUBIC = cubicKernel(-0.75);

function tapWeight(position: Expression, offset: number, filter: PointSampling['filter']): Expression {
  const distance = call('abs', call('sub', call('sub', position, call('floor', position)), offset));
  if (filter === 'linear') return call('sub', 1, distance);
  return polynomialAt(distance, CUBIC.polynomials[offset === 0 || offset === 1 ? 0 : 1]);
}

const PAD_MODES = { repeat: 'wrap', 'mirrored-repeat': 'symmetric', reflect: 'reflect' } as const;

/** One period of the addressing, or the axis and one element past each end, tells all of it. */
function placeTable(plan: Lowering, size: number, stride: number, addressing: IndexAddressing): TensorView {
  const places = plan.map('mul', countTo(plan, size), plan.filled('int32', [], stride));
  if (addressing === 'clamp') return padAxis(plan, places, 0, 1, 1, BORDER);
  if (addressing === 'clamp-to-edge') return padAxis(plan, places, 0, 1, 1, 'edge');
  return padAxis(plan, places, 0, 0, periodOf(size, addressing) - size, PAD_MODES[addressing]);
}

function axisTaps(plan: Lowering, position: TensorView, size: number, stride: number, sampling: PointSampling): Tap[] {
  const { filter, addressing } = sampling;
  const isPeriodic = !addressing.startsWith('clamp');
  const table = placeTable(plan, size, stride, addressing);
  const length = plan.filled(position.dtype, [], table.shape[0]);
  const lastEntry = plan.filled('int32', [], table.shape[0] - 1);
  return TAP_OFFSETS[filter].map((offset) => {
    const entry = plan.compute('int32', [position, length, lastEntry], (at, count, last) => {
      const index = call('add', call(filter === 'nearest' ? 'roundEven' : 'floor', at), offset);
      const phase = call('sub', index, call('mul', call('floor', call('div', index, count)), count));
      const inside = call('larger', 0, isPeriodic ? phase : call('add', index, 1));
      return call('smaller', convert(call('smaller', inside, count), 'i32'), last);
    });
    const place = gather(plan, table, entry, 0);
    if (filter === 'nearest') return { place };
    return { place, weight: plan.compute(position.dtype, [position], (at) => tapWeight(at, offset, filter)) };
  });
}

function combine(plan: Lowering, a: Tap, b: Tap): Tap {
  const place = plan.compute('int32', [a.place, b.place], (p, q) =>
    select(call('less', call('min', p, q), 0), BORDER, call('add', p, q)),
  );
  return { place, weight: a.weight && b.weight ? plan.map('mul', a.weight, b.weight) : b.weight };
}

/**
 * Samples `[batch, channels, ...sizes]`. `images` picks along the batch, and `positions` has a tensor for each further
 * axis, where element `i` lies at `i`. They all broadcast together; the result has their shape, then the channels.
 */
export function samplePoints(
  plan: Lowering,
  x: TensorView,
  images: TensorView,
  positions: readonly TensorView[],
  sampling: PointSampling,
): TensorView {
  const [batch, channels, ...sizes] = x.shape;
  if (sizeOf(sizes) === 0) invalidInput(`an input of shape ${formatShape(x.shape)} has nothing to sample`);
  const rows = plan.denseAs(channelsLast(x), [batch * sizeOf(sizes), channels]);
  const strides = denseStrides(sizes);
  let taps: Tap[] = [{ place: plan.map('mul', images, plan.filled('int32', [], sizeOf(sizes))) }];
  positions.forEach((position, axis) => {
    const along = axisTaps(plan, position, sizes[axis], strides[axis], sampling);
    taps = taps.flatMap((tap) => along.map((other) => combine(plan, tap, other)));
  });
  const perChannel = (value: TensorView): TensorView => plan.reshape(value, [...value.shape, 1]);
  const parts = taps.map(({ place, weight }) => {
    // To gather, BORDER is the last row: it is read and then dropped.
    const read = gather(plan, rows, place, 0);
    const part = weight ? plan.map('mul', read, plan.cast(perChannel(weight), x.dtype)) : read;
    return sampling.addressing === 'clamp' ? plan.map('where', plan.map('less', perChannel(place), 0), 0, part) : part;
  });
  return parts.reduce((a, b) => plan.map('add', a, b));
}

function gridSample(plan: Lowering, [x, grid]: TensorView[], attributes: GridSampling): TensorView {
  const { filter = 'linear', padding = 'zeros', alignCorners } = attributes;
  if (!isFloat(x.dtype) && filter !== 'nearest') return gridSample(plan, [plan.cast(x, 'float64'), grid], attributes);
  expectRank(x, 3, 5);
  const rank = x.shape.length;
  const sizes = x.shape.slice(2);
  if (grid.shape.length !== rank || grid.shape[0] !== x.shape[0] || grid.shape[rank - 1] !== sizes.length) {
    invalidInput(`a grid of shape ${formatShape(grid.shape)} does not fit an input of shape ${formatShape(x.shape)}`);
  }
  const positions = sizes.map((size, axis) => {
    const coordinate = sliceAt(plan, grid, sizes.length - 1 - axis, rank - 1);
    return plan.compute(grid.dtype, [coordinate, plan.filled(grid.dtype, [], size)], (at, length) => {
      const from = call('add', at, 1);
      return alignCorners
        ? call('mul', call('mul', from, 0.5), call('sub', length, 1))
        : call('mul', call('sub', call('mul', from, length), 1), 0.5);
    });
  });
  const reflection = alignCorners ? 'reflect' : 'mirrored-repeat';
  const addressing = ({ zeros: 'clamp', border: 'clamp-to-edge', reflection } as const)[padding];
  const roundsUp = attributes.halvesUp && filter === 'nearest';
  const taken = roundsUp ? positions.map((at) => plan.map('floor', plan.map('add', at, 0.5))) : positions;
  const images = positionsAlong(plan, grid.shape.slice(0, -1), 0);
  return channelsFirst(samplePoints(plan, x, images, taken, { filter, addressing }));
}

function affineGrid(plan: Lowering, [matrices, shape]: TensorView[], { alignCorners }: GridSampling): TensorView {
  const [batch, , ...sizes] = plan.numbers(shape);
  const rank = sizes.length;
  checkShape([batch, ...sizes, rank], 4);
  const column = (index: number): TensorView =>
    plan.reshape(sliceAxis(plan.reshape(matrices, [batch, rank, rank + 1]), 2, index, 1), [
      batch,
      ...sizes.map(() => 1),
      rank,
    ]);
  return sizes.reduce((sum, size, axis) => {
    const [scale, shift] = alignCorners ? [2 / Math.max(1, size - 1), -1] : [2 / size, 1 / size - 1];
    const coordinates = plan.map(
      'affine',
      plan.cast(positionsAlong(plan, [...sizes, 1], axis), sum.dtype),
      scale,
      shift,
    );
    return plan.map('add', sum, plan.map('mul', coordinates, column(rank - 1 - axis)));
  }, column(rank));
}

export const gridSampleOperators: Implementations<typeof gridSampleSignatures> = {
  affineGrid: { staticInputs: [1], lower: affineGrid },
  gridSample: { lower: gridSample },
};
