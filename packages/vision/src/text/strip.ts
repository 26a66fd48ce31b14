// The geometry of lines of text.
import type { Corners, Point } from '@tensel/sampler';

/** A turned rectangle. Text runs along its length, in the direction of `angle`: radians, clockwise from the x axis. */
export interface Strip {
  centre: Point;
  angle: number;
  length: number;
  thickness: number;
}

/** A point's coordinates along and across a direction. */
export function inFrame([x, y]: Point, angle: number): Point {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [x * cos + y * sin, y * cos - x * sin];
}

export function pointOn({ centre, angle }: Strip, along: number, across: number): [x: number, y: number] {
  const [x, y] = inFrame([along, across], -angle);
  return [centre[0] + x, centre[1] + y];
}

/** Clockwise from the text's top left. */
export function cornersOf(strip: Strip): Corners {
  const corner = (along: number, across: number): Point =>
    pointOn(strip, (along * strip.length) / 2, (across * strip.thickness) / 2);
  return [corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)];
}

/** The same rectangle, read in another direction. */
export function turn(strip: Strip, quarters: number): Strip {
  const { centre, length, thickness } = strip;
  const angle = strip.angle + (quarters * Math.PI) / 2;
  return quarters % 2 === 0 ? { ...strip, angle } : { centre, angle, length: thickness, thickness: length };
}

/** The strip, or its reverse if that runs nearer to a direction. */
export function facing(strip: Strip, angle: number): Strip {
  return Math.cos(strip.angle - angle) < 0 ? turn(strip, 2) : strip;
}

export function slice(strip: Strip, start: number, length: number): Strip {
  return { ...strip, centre: pointOn(strip, start + (length - strip.length) / 2, 0), length };
}

/** The smallest strip at an angle that holds all the points. */
export function enclose(points: readonly Point[], angle: number): Strip {
  let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const point of points) {
    const [along, across] = inFrame(point, angle);
    left = Math.min(left, along);
    right = Math.max(right, along);
    top = Math.min(top, across);
    bottom = Math.max(bottom, across);
  }
  const centre = inFrame([(left + right) / 2, (top + bottom) / 2], -angle);
  return { centre, angle, length: right - left, thickness: bottom - top };
}

export function contains({ centre, angle, length, thickness }: Strip, [x, y]: Point): boolean {
  const [along, across] = inFrame([x - centre[0], y - centre[1]], angle);
  return Math.abs(along) <= length / 2 && Math.abs(across) <= thickness / 2;
}

export function areaOf({ length, thickness }: Strip): number {
  return length * thickness;
}

export function lengthwise(strip: Strip): Strip {
  return strip.length < strip.thickness ? turn(strip, 1) : strip;
}

/** The strip of least area around a convex polygon: one of its sides lies along an edge. */
export function tightestStrip(hull: readonly Point[]): Strip {
  const strips = hull.map(([x, y], index) => {
    const [nextX, nextY] = hull[(index + 1) % hull.length];
    return enclose(hull, Math.atan2(nextY - y, nextX - x));
  });
  return lengthwise(strips.reduce((best, strip) => (areaOf(strip) < areaOf(best) ? strip : best)));
}

/** Andrew's monotone chain. */
export function convexHull(points: readonly Point[]): Point[] {
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  const turnsRight = (a: Point, b: Point, c: Point): boolean =>
    (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
  const half = (ordered: readonly Point[]): Point[] => {
    const chain: Point[] = [];
    for (const point of ordered) {
      while (chain.length >= 2 && !turnsRight(chain[chain.length - 2], chain[chain.length - 1], point)) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  return [...half(sorted), ...half(sorted.toReversed())];
}

/** Strips within about 10 degrees of each other belong to one block of text. */
const SAME_DIRECTION = Math.cos(0.17);
const DIRECTION_CANDIDATES = 32;

/** The direction in which most of the text runs. With `period` π, opposite directions count as one. */
export function mainAngle(strips: readonly Strip[], period: number): number {
  const offset = (strip: Strip, angle: number): number =>
    strip.angle - angle - period * Math.round((strip.angle - angle) / period);
  // The longer a strip is, the surer its angle; one upright sign says nothing.
  const weightOf = ({ length, thickness }: Strip): number => Math.max(0, length / thickness - 2.2);
  let best = { angle: 0, weight: 0 };
  for (const { angle } of strips.toSorted((a, b) => weightOf(b) - weightOf(a)).slice(0, DIRECTION_CANDIDATES)) {
    const near = strips.filter((strip) => Math.cos(offset(strip, angle)) > SAME_DIRECTION);
    const sum = (term: (strip: Strip) => number): number => near.reduce((total, strip) => total + term(strip), 0);
    const weight = sum(weightOf);
    if (weight <= best.weight) continue;
    const shift = sum((strip) => weightOf(strip) ** 2 * offset(strip, angle)) / sum((strip) => weightOf(strip) ** 2);
    best = { angle: angle + shift, weight };
  }
  return best.angle;
}
