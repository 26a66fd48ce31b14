import { type ForestStep, sliceAxis } from '@tensel/ir/internal';
import { forestKernel } from '../kernels/forest.ts';
import { type Schedule, split } from './schedule.ts';

const VISIT_CYCLES = 6;

export function scheduleForest(schedule: Schedule, { inputs, output, operation, visits }: ForestStep): void {
  const [features, ...tables] = inputs;
  const [rows, width] = output.shape;
  const kernel = forestKernel({ type: output.storage.type as 'f32' | 'f64', operation });
  const [roots, branches, thresholds, columns, weights] = tables.map((view) => schedule.addressOf(view));
  const forest = { roots, branches, thresholds, columns, weights, trees: tables[0].shape[0] };
  for (const { start, count } of split(rows, schedule.piecesFor(VISIT_CYCLES * visits * rows))) {
    schedule.task();
    schedule.call(kernel, {
      ...forest,
      features: schedule.addressOf(sliceAxis(features, 0, start, count)),
      scores: schedule.addressOf(sliceAxis(output, 0, start, count)),
      rows: count,
      featureCount: features.shape[1],
      width,
    });
  }
}
