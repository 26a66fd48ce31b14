// Regions are few and their sampling grids follow from their sizes, so they are read at planning into one table.

import { indexOutOfRange } from '@tensel/ir/internal';
import { checkShape, formatShape, invalidInput, sameShape } from '@tensel/ops/internal';
import { addressIndex } from '@tensel/sampler/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { channelsFirst, channelsLast } from '../conv.ts';
import { gather } from '../indexing.ts';
import { expectRank } from '../layout.ts';
import type { Implementations } from '../operator.ts';
import { expectFloat, reduce } from '../reduction.ts';
import { resample } from '../resize.ts';
import type { Aligning, roiAlignSignatures } from './signatures/roi-align.ts';

interface Span {
  start: number;
  binSize: number;
  samples: number;
}

/** Both neighbours of each sample along one axis, bin after bin. A sample outside the input has no weight. */
interface Corners {
  perBin: number;
  indices: Int32Array;
  weights: Float64Array;
}

function cornersOf({ start, binSize, samples }: Span, bins: number, size: number): Corners {
  const perBin = samples > 0 ? 2 * samples : 0;
  checkShape([bins, perBin], 8);
  const indices = new Int32Array(bins * perBin);
  const weights = new Float64Array(indices.length);
  for (let corner = 0; corner < indices.length; corner += 2) {
    const sample = (corner % perBin) / 2;
    const position = start + (Math.floor(corner / perBin) + (sample + 0.5) / samples) * binSize;
    if (!(position >= -1 && position <= size)) continue;
    const clamped = Math.min(Math.max(position, 0), size - 1);
    const low = Math.floor(clamped);
    indices[corner] = low;
    indices[corner + 1] = addressIndex(low + 1, size, 'clamp-to-edge');
    weights[corner] = 1 - (clamped - low);
    weights[corner + 1] = clamped - low;
  }
  return { perBin, indices, weights };
}

function roiAlign(plan: Lowering, [x, regions, images]: TensorView[], attributes: Aligning): TensorView {
  const { sizes, operation = 'mean', samplingRatio = 0, scale = 1, halfPixel } = attributes;
  expectFloat(x);
  expectRank(x, 4, 4);
  const [batch, channels, height, width] = x.shape;
  const [corners, picks] = [plan.numbers(regions), plan.numbers(images)];
  if (!sameShape(regions.shape, [picks.length, 4])) {
    invalidInput(`regions of shape ${formatShape(regions.shape)} do not fit ${picks.length} image indices`);
  }
  const spans = picks.map((_, region) =>
    sizes.map((bins, axis): Span => {
      const [start, end] = [1, 3].map((at) => Math.fround(corners[4 * region + at - axis] * scale));
      const binSize = Math.fround(Math.max(Math.fround(end - start), halfPixel ? -Infinity : 1) / bins);
      return { start: start - (halfPixel ? 0.5 : 0), binSize, samples: samplingRatio || Math.ceil(binSize) };
    }),
  );
  const taps = spans.reduce((most, [y, across]) => Math.max(most, 4 * y.samples * across.samples || 0), 1);
  const shape = [picks.length * sizes[0] * sizes[1], Math.min(taps, Number.MAX_SAFE_INTEGER)];
  checkShape(shape, 8);
  const indices = new Int32Array(shape[0] * taps);
  const weights = new Float32Array(indices.length);
  let row = 0;
  for (const [region, [y, across]] of spans.entries()) {
    if (!(picks[region] >= 0 && picks[region] < batch && height * width > 0)) indexOutOfRange(picks[region], batch);
    const share = operation === 'mean' ? 1 / (y.samples * across.samples) : 1;
    const [rows, columns] = [cornersOf(y, sizes[0], height), cornersOf(across, sizes[1], width)];
    for (let rowBin = 0; rowBin < sizes[0]; rowBin++) {
      for (let columnBin = 0; columnBin < sizes[1]; columnBin++) {
        let tap = row * taps;
        for (let top = rowBin * rows.perBin; top < (rowBin + 1) * rows.perBin; top++) {
          for (let left = columnBin * columns.perBin; left < (columnBin + 1) * columns.perBin; left++) {
            indices[tap] = (picks[region] * height + rows.indices[top]) * width + columns.indices[left];
            weights[tap++] = rows.weights[top] * columns.weights[left] * share;
          }
        }
        // Spare taps must change neither a sum nor a maximum.
        indices.fill(indices[row * taps], tap, (row + 1) * taps);
        if (operation === 'max') weights.fill(weights[row * taps], tap, (row + 1) * taps);
        row++;
      }
    }
  }

  const pixels = plan.denseAs(channelsLast(x), [batch * height * width, channels]);
  const largest = (): TensorView => {
    const read = gather(plan, pixels, plan.constant({ dtype: 'int32', shape, data: indices }), 0);
    const factors = plan.constant({ dtype: 'float32', shape: [...shape, 1], data: weights });
    return reduce(plan, plan.map('mul', read, plan.cast(factors, x.dtype)), [1], 'max');
  };
  const bins = operation === 'max' ? largest() : resample(plan, pixels, 0, { taps, indices, weights });
  return channelsFirst(plan.reshape(bins, [picks.length, ...sizes, channels]));
}

export const roiAlignOperators: Implementations<typeof roiAlignSignatures> = {
  roiAlign: { staticInputs: [1, 2], lower: roiAlign },
};
