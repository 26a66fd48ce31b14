// The fields that convolutions and pools share.

import { choose, type Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel } from '@tensel/ops/internal';
import type { Node } from '../node.ts';
import { Convolution, Tag, Window } from '../slots.ts';

interface Sliding {
  strides: number[];
  dilations: number[];
  padding: readonly number[] | 'same-upper' | undefined;
}

/** `[y, x]` of a pair of fields, in which y follows x. */
export function pairIn(fields: Table, slotOfX: number, fallback = 0): number[] {
  return [fields.int(slotOfX + 1, fallback), fields.int(slotOfX, fallback)];
}

export function padModeIn(fields: Table, slot: number): 'stated' | 'valid' | 'same' {
  return choose('padding mode', fields.byte(slot), ['stated', 'valid', 'same']);
}

/** The `stated` amounts, or what the mode puts in their place. */
export function paddingIn(fields: Table, slotOfMode: number, stated: number[]): Sliding['padding'] {
  return { stated, valid: undefined, same: 'same-upper' as const }[padModeIn(fields, slotOfMode)];
}

export function windowOf(node: Node, tag = Tag.Convolution): Table {
  return node.parameters(tag).table(Convolution.window) ?? invalidModel('its window is missing');
}

export function kernelOf(node: Node): number[] {
  return pairIn(windowOf(node), Window.kernelX, 1);
}

export function statedPadding(window: Table): number[] {
  const [top = window.int(Window.padY), left = window.int(Window.padX), bottom = top, right = left] =
    window.ints(Window.pads) ?? [];
  return [top, left, bottom, right];
}

export function slidingOf(node: Node): Sliding {
  const window = windowOf(node);
  return {
    strides: pairIn(window, Window.strideX, 1),
    dilations: pairIn(window, Window.dilateX, 1),
    padding: paddingIn(window, Window.padMode, statedPadding(window)),
  };
}
