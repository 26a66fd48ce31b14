// From the detector's map of probabilities to the connected regions in it.
import type { Point, Size } from '@tensel/sampler';
import { pace } from '../pace.ts';
import { convexHull } from './strip.ts';

const PIXEL_THRESHOLD = 0.3;

/** Adjacent pixels of one row that pass the threshold. Runs that touch are joined in a union-find forest. */
interface Run {
  y: number;
  start: number;
  end: number;
  sum: number;
  parent?: Run;
}

export interface Region {
  /** Through the corners of its outermost pixels. */
  hull: Point[];
  /** The mean probability. */
  score: number;
}

function runsOfRow(row: Float32Array, y: number): Run[] {
  const runs: Run[] = [];
  for (let x = 0; x < row.length; x++) {
    if (!(row[x] > PIXEL_THRESHOLD)) continue;
    const start = x;
    let sum = 0;
    while (x < row.length && row[x] > PIXEL_THRESHOLD) sum += row[x++];
    runs.push({ y, start, end: x, sum, parent: undefined });
  }
  return runs;
}

function rootOf(run: Run): Run {
  let root = run;
  while (root.parent) {
    root.parent = root.parent.parent ?? root.parent;
    root = root.parent;
  }
  return root;
}

function joinRows(above: readonly Run[], below: readonly Run[]): void {
  for (let i = 0, j = 0; i < above.length && j < below.length; ) {
    if (above[i].start <= below[j].end && below[j].start <= above[i].end) {
      const [upper, lower] = [rootOf(above[i]), rootOf(below[j])];
      if (upper !== lower) lower.parent = upper;
    }
    if (above[i].end < below[j].end) i++;
    else j++;
  }
}

function regionOf(runs: readonly Run[]): Region {
  const corners = runs.flatMap(({ y, start, end }): Point[] => [
    [start, y],
    [end, y],
    [start, y + 1],
    [end, y + 1],
  ]);
  const pixels = runs.reduce((count, { start, end }) => count + end - start, 0);
  return { hull: convexHull(corners), score: runs.reduce((total, { sum }) => total + sum, 0) / pixels };
}

export async function findRegions(map: Float32Array, [width, height]: Size, signal?: AbortSignal): Promise<Region[]> {
  const rows: Run[][] = [];
  for (let y = 0; y < height; y++) {
    rows.push(runsOfRow(map.subarray(y * width, (y + 1) * width), y));
    if (y > 0) joinRows(rows[y - 1], rows[y]);
    if (y % 32 === 0) await pace(signal);
  }
  const groups = new Map<Run, Run[]>();
  for (const run of rows.flat()) {
    const root = rootOf(run);
    if (!groups.has(root)) groups.set(root, []);
    groups.get(root)?.push(run);
  }
  const regions: Region[] = [];
  for (const runs of groups.values()) {
    regions.push(regionOf(runs));
    await pace(signal);
  }
  return regions;
}
