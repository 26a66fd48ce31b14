import type { View, Window } from '@tensel/ir/internal';
import { type Arguments, numbers } from './parameters.ts';

/** What a kernel fixes of a window. */
export type Taps = Pick<Window, 'size' | 'stride' | 'dilation'>;

export function tapsOf({ size, stride, dilation }: Window): Taps {
  return { size, stride, dilation };
}

/** What it is told in each call. */
export const GEOMETRY = numbers('height', 'width', 'outputHeight', 'outputWidth', 'padTop', 'padLeft');

export function geometryOf({ shape }: View, { outputSize, padding }: Window): Arguments<typeof GEOMETRY> {
  return {
    height: shape[1],
    width: shape[2],
    outputHeight: outputSize[0],
    outputWidth: outputSize[1],
    padTop: padding[0],
    padLeft: padding[1],
  };
}
