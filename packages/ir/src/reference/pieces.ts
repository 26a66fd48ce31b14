// Plain JavaScript cannot be interrupted, so a long step runs as several short ones.

import { flopsOf } from '../cost.ts';
import { type ConvStep, type MatmulStep, type PoolStep, type Step, takesEpilogue } from '../step.ts';
import { sliceAxis, type View } from '../view.ts';

/** A few milliseconds of the slowest kind of step. */
const LONGEST_PIECE_FLOPS = 2 ** 16;

/** An axis along which the work falls apart. */
interface Cut {
  readonly size: number;
  piece(start: number, count: number): Step;
}

/** A piece has a slice of the first inputs, and the same share of the results' `outputAxis`. */
function slicing(step: Step, axis: number, slicedInputs: number, outputAxis = 0): Cut {
  const size = (step.inputs[0] ?? step.output).shape[axis];
  return {
    size,
    piece: (start, count) => ({
      ...withResults(step, outputAxis, size, start, count),
      inputs: step.inputs.map((view, index) => (index < slicedInputs ? sliceAxis(view, axis, start, count) : view)),
    }),
  };
}

/** Keeps `count` of the `parts` equal parts that an axis of the results has. */
function withResults<Kind extends Step>(step: Kind, axis: number, parts: number, start: number, count: number): Kind {
  const share = step.output.shape[axis] / parts;
  const slice = (view: View): View => sliceAxis(view, axis, start * share, count * share);
  const epilogue = takesEpilogue(step) ? step.epilogue : undefined;
  const sliced = epilogue && { epilogue: { ...epilogue, operands: epilogue.operands.map(slice) } };
  return { ...step, ...sliced, output: slice(step.output) };
}

/** By images, and then by rows or by the pixels of the only row. Less padding moves a piece's windows on. */
function cutOfWindows(step: ConvStep | PoolStep): Cut {
  if (step.inputs[0].shape[0] > 1) return slicing(step, 0, 1);
  const { outputSize, padding, stride } = step.window;
  const axis = outputSize[0] > 1 ? 0 : 1;
  const changed = (pair: readonly number[], value: number): [number, number] =>
    axis === 0 ? [value, pair[1]] : [pair[0], value];
  return {
    size: outputSize[axis],
    piece: (start, count) => ({
      ...withResults(step, 0, outputSize[axis], start, count),
      window: {
        ...step.window,
        outputSize: changed(outputSize, count),
        padding: changed(padding, padding[axis] - start * stride[axis]),
      },
    }),
  };
}

/** Each piece reads much of what the others read. */
function overlappingCutOf(step: ConvStep | PoolStep | MatmulStep): Cut | undefined {
  // Halves would be widened again for each piece.
  if (step.inputs.some(({ storage }) => storage.format === 'f16')) return undefined;
  if (step.kind !== 'matmul') return cutOfWindows(step);
  const [outer, inner] = step.inputs[0].shape;
  return outer * inner > 1 ? slicing(step, outer > 1 ? 0 : 1, 2) : slicing(step, 2, 1);
}

function cutOf(step: Step): Cut | undefined {
  switch (step.kind) {
    case 'map': {
      const axis = step.output.shape.findIndex((size) => size > 1);
      return slicing(step, axis, step.inputs.length, axis);
    }
    case 'reduce':
    case 'softmax':
    case 'norm':
    case 'scan':
    case 'topK':
    case 'gather':
    case 'resample':
    case 'forest':
      return slicing(step, 0, 1);
    case 'conv':
    case 'pool':
    case 'matmul':
      return overlappingCutOf(step);
    default:
      return undefined;
  }
}

/** Steps that together do the work of this one. */
export function* piecesOf(step: Step): Generator<Step> {
  const flops = flopsOf(step);
  const cut = flops > LONGEST_PIECE_FLOPS ? cutOf(step) : undefined;
  if (!cut || cut.size === 1) {
    yield step;
    return;
  }
  const length = Math.max(1, Math.floor((cut.size * LONGEST_PIECE_FLOPS) / flops));
  for (let start = 0; start < cut.size; start += length) {
    yield* piecesOf(cut.piece(start, Math.min(length, cut.size - start)));
  }
}
