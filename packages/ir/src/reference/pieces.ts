// Plain JavaScript cannot be interrupted, so a long step runs as several short ones.

import { flopsOf } from '../cost.ts';
import type { Step } from '../step.ts';
import { sliceAxis, type View } from '../view.ts';

/** A few milliseconds of the slowest kind of step. */
const LONGEST_PIECE_FLOPS = 2 ** 16;

/** An axis along which the work falls apart, as the same slice of these inputs and of the output. */
interface Cut {
  readonly axis: number;
  readonly slicedInputs: number;
}

function cutOf(step: Step): Cut | undefined {
  switch (step.kind) {
    case 'map':
      return { axis: step.output.shape.findIndex((size) => size > 1), slicedInputs: step.inputs.length };
    case 'reduce':
    case 'softmax':
    case 'scan':
    case 'topK':
    case 'gather':
    case 'resample':
      return { axis: 0, slicedInputs: 1 };
    case 'norm':
      return step.epilogue ? undefined : { axis: 0, slicedInputs: 1 };
    default:
      return undefined;
  }
}

/** Steps that together do the work of this one. Products, pools and scatters stay whole. */
export function* piecesOf(step: Step): Generator<Step> {
  const flops = flopsOf(step);
  const cut = flops > LONGEST_PIECE_FLOPS ? cutOf(step) : undefined;
  const size = cut ? step.output.shape[cut.axis] : 1;
  if (!cut || size === 1) {
    yield step;
    return;
  }
  const length = Math.max(1, Math.floor((size * LONGEST_PIECE_FLOPS) / flops));
  for (let start = 0; start < size; start += length) {
    const slice = (view: View): View => sliceAxis(view, cut.axis, start, Math.min(length, size - start));
    const inputs = step.inputs.map((view, index) => (index < cut.slicedInputs ? slice(view) : view));
    yield* piecesOf({ ...step, inputs, output: slice(step.output) });
  }
}
