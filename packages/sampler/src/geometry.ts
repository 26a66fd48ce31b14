import { checkNumbers, checkSize } from './checks.ts';

/** In pixels, with the picture's top left corner at (0, 0). The centre of the first pixel is (0.5, 0.5). */
export type Point = readonly [x: number, y: number];

/** Where the top left, top right, bottom right and bottom left of a rectangle lie. */
export type Corners = readonly [Point, Point, Point, Point];

export type Size = readonly [width: number, height: number];

export interface Rectangle {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A 3×3 matrix by rows: `[a, b, c, d, e, f, g, h, i]` maps (x, y) to (ax + by + c, dx + ey + f) / (gx + hy + i). */
export type Perspective = readonly [number, number, number, number, number, number, number, number, number];

export function mapPoint([a, b, c, d, e, f, g, h, i]: Perspective, [x, y]: Point): [x: number, y: number] {
  const w = g * x + h * y + i;
  return [(a * x + b * y + c) / w, (d * x + e * y + f) / w];
}

/** The map that takes a rectangle of `size`, at the origin, onto four corners of a convex shape. */
export function perspectiveFromCorners(size: Size, corners: Corners): Perspective {
  checkSize('size', size, 2);
  checkCorners(corners);
  const [[x0, y0], [x1, y1], [x2, y2], [x3, y3]] = corners;
  // For the unit square, the third corner gives two linear equations in g and h. They are 0 for a parallelogram.
  const skewX = x0 - x1 + x2 - x3;
  const skewY = y0 - y1 + y2 - y3;
  const determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (skewX * (y3 - y2) - (x3 - x2) * skewY) / determinant;
  const h = ((x1 - x2) * skewY - skewX * (y1 - y2)) / determinant;
  // The divisor is positive on the whole square only if the shape is convex.
  if (determinant === 0 || !(Math.min(1 + g, 1 + h, 1 + g + h) > 0)) {
    throw new RangeError(`The corners ${JSON.stringify(corners)} do not go round a convex shape with an area`);
  }
  const [width, height] = size;
  const across = [x1 * (1 + g) - x0, y1 * (1 + g) - y0, g].map((value) => value / width);
  const down = [x3 * (1 + h) - x0, y3 * (1 + h) - y0, h].map((value) => value / height);
  return [across[0], down[0], x0, across[1], down[1], y0, across[2], down[2], 1];
}

export function checkCorners(corners: Corners): void {
  if (corners?.length !== 4) throw new RangeError(`Expected four corners, not ${JSON.stringify(corners)}`);
  for (const corner of corners) checkNumbers('A corner', corner, 2);
}

/** The same map, for points given relative to an origin that lies `x` to the left and `y` above. */
export function shiftOrigin([a, b, c, d, e, f, g, h, i]: Perspective, x: number, y: number): Perspective {
  return [a, b, c - a * x - b * y, d, e, f - d * x - e * y, g, h, i - g * x - h * y];
}
