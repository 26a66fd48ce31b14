// Large pictures go through a model piece by piece, to bound its memory.
import type { Rectangle, Size } from '@tensel/sampler';

export interface Tile {
  /** What the model sees. All tiles of a picture have one size, so they share one plan. */
  outer: Rectangle;
  /** The part of the result to keep. These cover the picture once. */
  inner: Rectangle;
}

export interface Tiling {
  /** The longest side of a tile. */
  side: number;
  /** The least context around the kept part, except at the picture's edges. */
  margin: number;
  /** Sides and positions of tiles are multiples of it, if the picture's sides and the other two are. */
  multiple: number;
}

export interface Span {
  start: number;
  length: number;
  from: number;
  to: number;
}

/** Tiles along one axis: each has its `length` from `start`, and keeps what lies `from` one place up `to` another. */
export function spansOf(size: number, { side, margin, multiple }: Tiling): Span[] {
  const count = Math.max(1, Math.ceil((size - 2 * margin) / (side - 2 * margin)));
  if (count === 1) return [{ start: 0, length: size, from: 0, to: size }];
  const step = Math.ceil((size - 2 * margin) / count / multiple) * multiple;
  const length = step + 2 * margin;
  return Array.from({ length: count }, (_, index) => ({
    start: Math.min(index * step, size - length),
    length,
    from: index === 0 ? 0 : index * step + margin,
    to: index === count - 1 ? size : (index + 1) * step + margin,
  }));
}

export function tilesOf([width, height]: Size, tiling: Tiling): Tile[] {
  return spansOf(height, tiling).flatMap((down) =>
    spansOf(width, tiling).map((across) => ({
      outer: { x: across.start, y: down.start, width: across.length, height: down.length },
      inner: { x: across.from, y: down.from, width: across.to - across.from, height: down.to - down.from },
    })),
  );
}

/** Row-major values that cover a rectangle, with `channels` of them to a pixel. */
export interface Plane<Data> {
  data: Data;
  area: Rectangle;
}

export function copyRectangle<Data extends Float32Array | Uint8ClampedArray>(
  from: Plane<Data>,
  to: Plane<Data>,
  { x, y, width, height }: Rectangle,
  channels = 1,
): void {
  const offsetIn = ({ area }: Plane<Data>, row: number): number =>
    ((row - area.y) * area.width + x - area.x) * channels;
  for (let row = y; row < y + height; row++) {
    const start = offsetIn(from, row);
    to.data.set(from.data.subarray(start, start + width * channels), offsetIn(to, row));
  }
}
