// The geometry that convolution and pooling share.

import type { Window } from '@tensel/ir/internal';
import { formatShape, invalidInput, type Shape, sameShape, TenselError } from '@tensel/ops/internal';
import { choice, either, type Fields, integers, optional, type Shared } from './attributes.ts';

const ownSlidingRules = {
  strides: optional(integers),
  dilations: optional(integers),
  /** All amounts before, then all after; or enough for `ceil(size / stride)` results, with an odd one at that end. */
  padding: optional(either(integers, choice('same-upper', 'same-lower'))),
};
export type SlidingRules = Shared<typeof ownSlidingRules>;
export const slidingRules: SlidingRules = ownSlidingRules;
export type Sliding = Fields<typeof slidingRules>;

/** A window along one axis. */
export interface WindowAxis {
  size: number;
  stride: number;
  dilation: number;
  before: number;
  after: number;
  outputSize: number;
}

/** Far past what models use, and small enough for kernels that count in 32 bits. */
const MAX_REACH = 2 ** 20;

export const UNIT_AXIS: WindowAxis = { size: 1, stride: 1, dilation: 1, before: 0, after: 0, outputSize: 1 };

export function spanOf({ size, dilation }: Pick<WindowAxis, 'size' | 'dilation'>): number {
  return (size - 1) * dilation + 1;
}

function checkList(label: string, list: readonly number[] | undefined, count: number, least: number): void {
  if (!list) return;
  const subject = (): string => `the window's ${label} ${formatShape(list)}`;
  if (list.length !== count || !list.every((value) => Number.isInteger(value) && value >= least)) {
    invalidInput(`${subject()} are not ${count} whole numbers from ${least} up`);
  }
  if (Math.max(...list) > MAX_REACH) throw new TenselError('limit', `${subject()} are past the limit of ${MAX_REACH}`);
}

type DeclaredAxis = Omit<WindowAxis, 'outputSize'>;

const declarations = new WeakMap<Sliding, { sizes: Shape; axes: readonly DeclaredAxis[] }>();

/** The attributes of each axis, checked and with their defaults. Automatic padding is left at 0. */
export function declaredAxes(sizes: Shape, rank: number, sliding: Sliding): readonly DeclaredAxis[] {
  const known = declarations.get(sliding);
  if (known?.axes.length === rank && sameShape(known.sizes, sizes)) return known.axes;
  const { strides, dilations, padding } = sliding;
  const pads = typeof padding === 'object' ? padding : undefined;
  checkList('sizes', sizes, rank, 1);
  checkList('strides', strides, rank, 1);
  checkList('dilations', dilations, rank, 1);
  checkList('pads', pads, 2 * rank, -MAX_REACH);
  const axes = sizes.map((size, axis) => ({
    size,
    stride: strides?.[axis] ?? 1,
    dilation: dilations?.[axis] ?? 1,
    before: pads?.[axis] ?? 0,
    after: pads?.[rank + axis] ?? 0,
  }));
  declarations.set(sliding, { sizes, axes });
  return axes;
}

/** Where the count of windows rounds up, a last window may hang over the end, as long as it starts before the padding there. */
export function windowAxes(inputSizes: Shape, sizes: Shape, sliding: Sliding, round = Math.floor): WindowAxis[] {
  const declared = declaredAxes(sizes, inputSizes.length, sliding);
  const { padding } = sliding;
  const axes = declared.slice() as WindowAxis[];
  for (let axis = 0; axis < axes.length; axis++) {
    const input = inputSizes[axis];
    let { size, stride, dilation, before, after } = declared[axis];
    const span = spanOf(declared[axis]);
    let outputSize = round((input + before + after - span) / stride) + 1;
    if (typeof padding === 'string') {
      outputSize = Math.ceil(input / stride);
      const total = Math.max(0, (outputSize - 1) * stride + span - input);
      before = padding === 'same-upper' ? Math.floor(total / 2) : Math.ceil(total / 2);
      after = total - before;
    } else if (round === Math.ceil && (outputSize - 1) * stride >= input + before) outputSize--;
    if (outputSize < 1 && input > 0) {
      invalidInput(
        `an input of size ${formatShape(inputSizes)} is smaller than the window of size ${formatShape(sizes)}`,
      );
    }
    axes[axis] = { size, stride, dilation, before, after, outputSize: Math.max(0, outputSize) };
  }
  return axes;
}

export function toWindow(y: WindowAxis, x: WindowAxis): Window {
  return {
    size: [y.size, x.size],
    stride: [y.stride, x.stride],
    dilation: [y.dilation, x.dilation],
    padding: [y.before, x.before],
    outputSize: [y.outputSize, x.outputSize],
  };
}
