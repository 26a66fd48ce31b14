import type {
  AnyStep,
  ConvStep,
  GatherStep,
  MatmulStep,
  NormStep,
  PoolStep,
  RepeatStep,
  SoftmaxStep,
} from '@tensel/ir/internal';
import { quantizationAlong } from '@tensel/ir/internal';
import { scheduleAttention } from './attention.ts';
import { isDepthwise, scheduleDepthwise } from './depthwise.ts';
import { scheduleGather, scheduleMap, scheduleReduce, scheduleResample, scheduleScan } from './elements.ts';
import type { RareSteps } from './needs-rare.ts';
import { scheduleDenseConv, scheduleMatmul } from './products.ts';
import { scheduleNorm, scheduleSoftmax } from './rows.ts';
import type { Schedule } from './schedule.ts';
import { withWideInput } from './widen.ts';
import { scheduleWinograd, winogradSide } from './winograd.ts';

function scheduleConv(schedule: Schedule, step: ConvStep, rare?: RareSteps): void {
  const side = winogradSide(step, schedule.target);
  if (side) scheduleWinograd(schedule, step, side);
  else if (rare?.isPlane(step, schedule.target.lanes)) rare.schedulePlane(schedule, step);
  else if (isDepthwise(step, schedule.target)) scheduleDepthwise(schedule, step, rare);
  else if (rare?.hasSmallGroups(step, schedule.target)) rare.scheduleSmallGroups(schedule, step);
  else scheduleDenseConv(schedule, step, rare);
}

function scheduleHeavy(
  schedule: Schedule,
  step: ConvStep | MatmulStep | PoolStep | SoftmaxStep | NormStep,
  rare?: RareSteps,
): void {
  if (step.kind === 'softmax') scheduleSoftmax(schedule, step);
  else if (step.kind === 'norm') scheduleNorm(schedule, step);
  else if (step.kind === 'matmul') scheduleMatmul(schedule, step, rare);
  else if (step.kind === 'pool') scheduleDepthwise(schedule, step);
  else scheduleConv(schedule, step, rare);
}

function scheduleRepeat(
  schedule: Schedule,
  { body, output, count, advances }: RepeatStep,
  index: number,
  rare?: RareSteps,
): void {
  const own = new Set(body.map((step) => step.output.storage));
  own.delete(output.storage);
  for (const storage of own) schedule.place(storage);
  schedule.repeat(count, advances, () => {
    for (const step of body) {
      schedule.withFallback(() => scheduleStep(schedule, body, step, index, rare));
      schedule.endStep();
    }
  });
  for (const storage of own) schedule.vacate(storage);
}

function scheduleAnyGather(
  schedule: Schedule,
  steps: readonly AnyStep[],
  step: GatherStep,
  index: number,
  rare?: RareSteps,
): void {
  const quantization = step.inputs[0].shape[0] === 1 ? quantizationAlong(step.inputs[0], 1) : undefined;
  const matrix = rare?.tiedMatrix(step, steps);
  if (rare && quantization) rare.scheduleBlockGather(schedule, step, index, quantization);
  else if (rare && matrix) rare.scheduleTiedGather(schedule, step, index, matrix);
  else scheduleGather(schedule, step, index);
}

/**
 * Adds the tasks of one of the steps, which is given `rare` if it `needsRare`. Returns false for a step that has no
 * kernel: a heavy one in float64.
 */
export function scheduleStep(
  schedule: Schedule,
  steps: readonly AnyStep[],
  step: AnyStep,
  index: number,
  rare?: RareSteps,
): boolean {
  if (step.kind === 'map') scheduleMap(schedule, step);
  else if (step.kind === 'repeat') scheduleRepeat(schedule, step, index, rare);
  else if (step.kind === 'reduce') scheduleReduce(schedule, step);
  else if (step.kind === 'scan') scheduleScan(schedule, step);
  else if (step.kind === 'gather') scheduleAnyGather(schedule, steps, step, index, rare);
  else if (step.kind === 'append') (rare as RareSteps).scheduleAppend(schedule, step);
  else if (step.kind === 'scatter') (rare as RareSteps).scheduleScatter(schedule, step, index);
  else if (step.kind === 'topK') (rare as RareSteps).scheduleTopK(schedule, step);
  else if (step.kind === 'forest') (rare as RareSteps).scheduleForest(schedule, step);
  else if (step.inputs[0].storage.type === 'f64') return false;
  else if (step.kind === 'resample') scheduleResample(schedule, step);
  else if (step.kind === 'attention') scheduleAttention(schedule, step, rare);
  else scheduleHeavy(schedule, withWideInput(schedule, step), rare);
  return true;
}
