// The geometry that convolution and pooling share.
import { formatShape, invalidInput, type Shape, TenselError, type Window } from '@tensel/ops/internal';

export interface Sliding {
  strides?: readonly number[];
  dilations?: readonly number[];
  /** All amounts before, then all after; or enough for `ceil(size / stride)` results, with an odd one at that end. */
  padding?: readonly number[] | 'same-upper' | 'same-lower';
}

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

/** The attributes of each axis, checked and with their defaults. Automatic padding is left at 0. */
export function declaredAxes(
  sizes: Shape,
  rank: number,
  { strides, dilations, padding }: Sliding,
): Omit<WindowAxis, 'outputSize'>[] {
  const pads = typeof padding === 'object' ? padding : undefined;
  for (const [label, list] of Object.entries({ sizes, strides, dilations, pads })) {
    if (!list) continue;
    const subject = `the window's ${label} ${formatShape(list)}`;
    const [count, least] = label === 'pads' ? [2 * rank, -MAX_REACH] : [rank, 1];
    if (list.length !== count || !list.every((value) => Number.isInteger(value) && value >= least)) {
      invalidInput(`${subject} are not ${count} whole numbers from ${least} up`);
    }
    if (Math.max(...list) > MAX_REACH) throw new TenselError('limit', `${subject} are past the limit of ${MAX_REACH}`);
  }
  return sizes.map((size, axis) => ({
    size,
    stride: strides?.[axis] ?? 1,
    dilation: dilations?.[axis] ?? 1,
    before: pads?.[axis] ?? 0,
    after: pads?.[rank + axis] ?? 0,
  }));
}

/** Where the count of windows rounds up, a last window may hang over the end, as long as it starts before the padding there. */
export function windowAxes(inputSizes: Shape, sizes: Shape, sliding: Sliding, round = Math.floor): WindowAxis[] {
  return declaredAxes(sizes, inputSizes.length, sliding).map((declared, axis) => {
    const input = inputSizes[axis];
    const { stride, before, after } = declared;
    if (typeof sliding.padding === 'string') {
      const outputSize = Math.ceil(input / stride);
      const total = Math.max(0, (outputSize - 1) * stride + spanOf(declared) - input);
      const lead = sliding.padding === 'same-upper' ? Math.floor(total / 2) : Math.ceil(total / 2);
      return { ...declared, before: lead, after: total - lead, outputSize };
    }
    let outputSize = round((input + before + after - spanOf(declared)) / stride) + 1;
    if (round === Math.ceil && (outputSize - 1) * stride >= input + before) outputSize--;
    if (outputSize < 1 && input > 0) {
      invalidInput(
        `an input of size ${formatShape(inputSizes)} is smaller than the window of size ${formatShape(sizes)}`,
      );
    }
    return { ...declared, outputSize: Math.max(0, outputSize) };
  });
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
