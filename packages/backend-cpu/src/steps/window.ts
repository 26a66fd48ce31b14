import type { View, Window } from '@tensel/ir/internal';
import { remember } from '@tensel/ops/internal';
import type { Taps } from '../kernels/patches.ts';

/** What a kernel fixes of a window, as the same objects in every plan. */
export function tapsOf({ size, stride, dilation }: Window): Taps {
  const keys = [tapsOf, size[0], size[1], stride[0], stride[1], dilation[0], dilation[1]];
  return remember(keys, () => ({ size, stride, dilation }));
}

/** What a kernel is told of it. */
export function windowArguments({ shape }: View, { outputSize, padding }: Window): number[] {
  return [shape[1], shape[2], outputSize[0], outputSize[1], padding[0], padding[1]];
}
