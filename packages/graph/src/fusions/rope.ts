import { isFloat } from '@tensel/ops/internal';
import type { GraphNode } from '../graph.ts';
import { axesOf, axisIn, numbersOf, sliceBounds } from '../shapes/rules.ts';
import type { Fusion } from './fusion.ts';
import { capture, made } from './match.ts';

const x = capture('x');

/** The first element and the count that a slice takes along the last axis, if it does nothing else. */
function lastAxisRange(slice: GraphNode, rank: number, size: number): [number, number] | undefined {
  const [, starts, ends, , steps = [1]] = slice.inputs.map(numbersOf);
  const isPlain =
    axesOf(slice.inputs[3], rank)?.join() === `${rank - 1}` &&
    (!slice.inputs[4] || numbersOf(slice.inputs[4])) &&
    steps.join() === '1';
  return isPlain && starts?.length === 1 && ends?.length === 1 ? sliceBounds(size, starts[0], ends[0]) : undefined;
}

/** `x * cos + concat(-second half, first half) * sin` */
export const ropeFusion: Fusion = {
  name: 'RoPE',
  roots: ['add'],
  pattern: made(
    'add',
    made(
      'mul',
      capture(
        'swapped',
        made('concat', made('neg', capture('second', made('slice', x))), capture('first', made('slice', x))),
      ),
      capture('sin'),
    ),
    made('mul', x, capture('cos')),
  ),
  rewrite({ x, first, second, swapped, cos, sin }, site) {
    const shape = site.analysis.shapeOf(x);
    const size = shape?.at(-1);
    if (!shape || typeof size !== 'number') return "a head's size does not follow from the inputs";
    const [concat, ...slices] = [swapped, first, second].map((ref) => site.makerOf(ref) as GraphNode);
    const ranges = slices.map((slice) => lastAxisRange(slice, shape.length, size));
    const isLast = axisIn(concat.attributes.axis as number, shape.length) === shape.length - 1;
    const swapsHalves =
      size > 0 && isLast && concat.inputs.length === 2 && ranges.join() === [0, size / 2, size / 2, size / 2].join();
    if (!swapsHalves) return 'it does not swap the halves of the last axis';
    return isFloat(x.dtype) ? site.emit('rotateHalves', [x, cos, sin]) : `it works on ${x.dtype}`;
  },
};
