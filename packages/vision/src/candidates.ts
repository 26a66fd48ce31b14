// What detectors propose, and non-maximum suppression, which leaves one proposal for each thing.
import type { Pixels, Point } from '@tensel/sampler';
import { type Box, boxWithin } from './box.ts';

export type Bounds = readonly [left: number, top: number, right: number, bottom: number];

export interface Candidate {
  confidence: number;
  bounds: Bounds;
}

export function boundsAround(x: number, y: number, width: number, height: number): Bounds {
  return [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
}

export function mapBounds([left, top, right, bottom]: Bounds, map: (point: Point) => Point): Bounds {
  return [...map([left, top]), ...map([right, bottom])];
}

export function boxOf(picture: Pixels, [left, top, right, bottom]: Bounds): Box {
  return boxWithin(picture, [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ]);
}

export function areaOf(bounds: Bounds): number {
  return Math.max(0, bounds[2] - bounds[0]) * Math.max(0, bounds[3] - bounds[1]);
}

export function sharedArea(a: Bounds, b: Bounds): number {
  const width = Math.min(a[2], b[2]) - Math.max(a[0], b[0]);
  return width > 0 ? width * Math.max(0, Math.min(a[3], b[3]) - Math.max(a[1], b[1])) : 0;
}

export function intersectionOverUnion(a: Bounds, b: Bounds): number {
  const shared = sharedArea(a, b);
  return shared / (areaOf(a) + areaOf(b) - shared);
}

export function surestFirst<Item extends Candidate>(candidates: readonly Item[]): Item[] {
  return candidates.toSorted((a, b) => b.confidence - a.confidence);
}

/** Each group starts with its surest candidate, and holds the later ones that repeat that one. The surest group is first. */
export function groupRepeats<Item extends Candidate>(
  candidates: readonly Item[],
  isRepeat: (surer: Item, other: Item) => boolean,
  mostGroups = Number.POSITIVE_INFINITY,
): Item[][] {
  const groups: Item[][] = [];
  for (const candidate of surestFirst(candidates)) {
    const group = groups.find((each) => isRepeat(each[0], candidate));
    if (group) group.push(candidate);
    else if (groups.length === mostGroups) break;
    else groups.push([candidate]);
  }
  return groups;
}

/** The surest candidate of each group. */
export function suppressRepeats<Item extends Candidate>(...parameters: Parameters<typeof groupRepeats<Item>>): Item[] {
  return groupRepeats(...parameters).map(([surest]) => surest);
}
