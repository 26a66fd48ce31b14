import type { Corners, Pixels } from '@tensel/sampler';

/** Four `[x, y]` corners, clockwise from the top left of what they hold, in pixels of the upright picture. */
export type Box = [[number, number], [number, number], [number, number], [number, number]];

/** Keeps the corners inside the picture, to a tenth of a pixel. */
export function boxWithin({ width, height }: Pixels, corners: Corners): Box {
  const fit = (value: number, size: number): number => Math.round(10 * Math.max(0, Math.min(size, value))) / 10;
  return corners.map(([x, y]) => [fit(x, width), fit(y, height)]) as Box;
}
