// Winograd's minimal filtering for 3x3 windows. A tile of the input and the weights are evaluated at a few points,
// multiplied there (one matrix product for each point), and interpolated back: 36 products in the place of 144.
import { indicesTo } from '@tensel/ops/internal';
import { times } from '../lanes/lanes.ts';
import { bytesInFormat } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Pointer, Term } from '../vector/code.ts';
import { F32_BYTES, loadVector } from '../vector/memory.ts';
import { bool, f32x, i32, min, offsetBy, select, stepped } from '../vector/operations.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultParameters, type ResultSpec, resultParameters, resultWriter } from './results.ts';
import { GEOMETRY } from './window.ts';

/** The results along one side of a tile. The tile's input is 2 longer. */
export type TileSide = 2 | 4;

// The points are 0, ±A, ±B and infinity. These lose less to rounding than the usual 1 and 2.
const A = 0.75;
const B = 1.5;

/** For each point, the factors of a window's three weights. */
function weightTransform(side: TileSide): number[][] {
  const pair = (point: number, scale: number): number[][] =>
    [point, -point].map((x) => [1 / scale, x / scale, (x * x) / scale]);
  const pairs =
    side === 2 ? pair(1, 2) : [...pair(A, 2 * A * A * (A * A - B * B)), ...pair(B, 2 * B * B * (B * B - A * A))];
  return [[side === 2 ? 1 : 1 / (A * B) ** 2, 0, 0], ...pairs, [0, 0, 1]];
}

const { add, sub, mul, fma } = f32x;

/** The sum of the values, each times its factor. */
function combination(factors: readonly number[], values: readonly Floats[]): Floats {
  const [first, ...others] = indicesTo(3).filter((place) => factors[place] !== 0);
  return others.reduce((sum, place) => fma(values[place], factors[place], sum), mul(values[first], factors[first]));
}

const WEIGHT_PARAMETERS = { ...addresses('taps', 'points'), ...numbers('panelBytes', 'matrixBytes') };

/** Evaluates a panel of each of the nine taps down the window and then across it, into a panel of each point's matrix. */
export const evaluateWeightsKernel = defineKernel(
  'evaluateWeights',
  (_side: TileSide) => WEIGHT_PARAMETERS,
  (fn, { taps, points, panelBytes, matrixBytes }, side) => {
    const transform = weightTransform(side);
    for (const down of transform) {
      fn.for(0, panelBytes, fn.vectorBytes, (place) => {
        const [source, target] = [taps, points].map((start) => fn.let(offsetBy(start, place)));
        const columnOf = (x: number): Floats[] =>
          times(3, (y) => loadVector('f32', offsetBy(source, 3 * y + x, panelBytes)));
        const row = times(3, (x) => fn.let(combination(down, columnOf(x))));
        for (const across of transform) {
          fn.store('f32', target, combination(across, row));
          fn.advance(target, matrixBytes);
        }
      });
      fn.set(points, offsetBy(points, side + 2, matrixBytes));
    }
  },
);

function evaluate(fn: KernelBuilder, d: readonly Floats[]): Floats[] {
  if (d.length === 4) return [sub(d[0], d[2]), add(d[1], d[2]), sub(d[2], d[1]), sub(d[3], d[1])];
  const end = (at: number): Floats => fma(d[at], (A * B) ** 2, fma(d[at + 2], -(A * A + B * B), d[at + 4]));
  const pair = (point: number, other: number): Floats[] => {
    const even = fn.let(fma(d[2], -other * other, d[4]));
    const odd = fn.let(mul(fma(d[1], -other * other, d[3]), point));
    return [add(even, odd), sub(even, odd)];
  };
  return [end(0), ...pair(A, B), ...pair(B, A), end(1)];
}

function interpolate(fn: KernelBuilder, m: readonly Floats[]): Floats[] {
  if (m.length === 4) return [add(add(m[1], m[2]), m[0]), add(sub(m[1], m[2]), m[3])];
  const [sumA, gapA, sumB, gapB] = [add(m[1], m[2]), sub(m[1], m[2]), add(m[3], m[4]), sub(m[3], m[4])].map((v) =>
    fn.let(v),
  );
  return [
    add(add(sumA, sumB), m[0]),
    fma(gapA, A, mul(gapB, B)),
    fma(sumA, A ** 2, mul(sumB, B ** 2)),
    fma(gapA, A ** 3, fma(gapB, B ** 3, m[5])),
  ];
}

/** How far along a row of tiles the transforms fetch their pixels ahead. */
const TILES_AHEAD = 2;

interface TileSpec {
  readonly side: TileSide;
  readonly channels: number;
}

/** `count` tiles from the `first`, counted through the whole batch, in which a plane has `down` by `across`. */
const TILES = { ...addresses('tiles'), range: numbers('first', 'count', 'down', 'across') };

interface TileLayout {
  readonly side: TileSide;
  readonly pointBytes: number;
  readonly tileBytes: number;
}

/** A tile in scratch memory is `[y, x, channels]`, padded so that tiles do not all fall on the same cache sets. */
export function tileLayout(side: TileSide, channels: number, lanes: number): TileLayout {
  const pointBytes = Math.ceil(channels / lanes) * lanes * F32_BYTES;
  return { side, pointBytes, tileBytes: (side + 2) ** 2 * pointBytes + 64 };
}

interface TilePlace {
  readonly tile: Pointer;
  readonly image: Term<'i32'>;
  /** Of the tile's first result. */
  readonly y: Term<'i32'>;
  readonly x: Term<'i32'>;
}

function forEachTile(
  fn: KernelBuilder,
  { tiles: tile, range }: Given<typeof TILES>,
  { side, tileBytes }: TileLayout,
  visit: (place: TilePlace) => void,
): void {
  const { first, count, down, across } = range;
  fn.for(first, fn.let(i32.add(first, count)), 1, (index) => {
    const row = fn.let(i32.divU(index, across));
    const [y, x] = [i32.remU(row, down), i32.remU(index, across)].map((place) => fn.let(i32.mul(place, side)));
    visit({ tile, image: fn.let(i32.divU(row, down)), y, x });
    fn.advance(tile, tileBytes);
  });
}

/** Applies a transform to lines of points, in place where it has no other `sources`. */
function transformLine(
  fn: KernelBuilder,
  transform: typeof evaluate,
  { side, pointBytes }: TileLayout,
  start: Pointer,
  pointsApart: number,
  sources?: readonly Pointer[],
): void {
  const step = pointsApart * pointBytes;
  fn.for(0, pointBytes, fn.vectorBytes, (channel) => {
    const cursor = fn.let(offsetBy(start, channel));
    const line = times(side + 2, (at) =>
      fn.let(sources ? loadVector('f32', offsetBy(sources[at], channel)) : loadVector('f32', cursor, at * step)),
    );
    // The first two columns are the last of the tile before.
    for (const source of sources?.slice(2) ?? [])
      fn.prefetch(offsetBy(source, channel), TILES_AHEAD * side * pointBytes);
    for (const [at, value] of transform(fn, line).entries()) fn.store('f32', cursor, value, at * step);
  });
}

/** `zeros` is a pixel's worth of them, for the padding. */
const EVALUATE_PARAMETERS = { ...addresses('input', 'zeros'), ...TILES, geometry: GEOMETRY };

function evaluateTiles(fn: KernelBuilder, args: Given<typeof EVALUATE_PARAMETERS>, { side, channels }: TileSpec): void {
  const { input, zeros } = args;
  const { height, width, padTop, padLeft } = args.geometry;
  const points = side + 2;
  const layout = tileLayout(side, channels, fn.target.lanes);
  const { pointBytes } = layout;
  const pixelBytes = F32_BYTES * channels;
  forEachTile(fn, args, layout, ({ tile, image, y, x }) => {
    const left = fn.let(i32.sub(x, padLeft));
    fn.for(0, points, 1, (row) => {
      const inputY = fn.let(i32.sub(i32.add(y, row), padTop));
      const rowStart = fn.let(offsetBy(input, stepped(left, stepped(inputY, image, height), width), pixelBytes));
      const sources = times(points, (column) => {
        const isInside = bool.and(i32.lessU(inputY, height), i32.lessU(i32.add(left, column), width));
        return fn.let(select(isInside, offsetBy(rowStart, column * pixelBytes), zeros));
      });
      transformLine(fn, evaluate, layout, fn.let(offsetBy(tile, row, points * pointBytes)), 1, sources);
    });
    fn.for(0, points * pointBytes, pointBytes, (column) =>
      transformLine(fn, evaluate, layout, fn.let(offsetBy(tile, column)), points),
    );
  });
}

export const evaluateKernel = defineKernel('evaluate', () => EVALUATE_PARAMETERS, evaluateTiles);

interface InterpolateSpec extends TileSpec {
  readonly result: ResultSpec;
}

const INTERPOLATE_PARAMETERS = { ...TILES, geometry: GEOMETRY };

function interpolateTiles(
  fn: KernelBuilder,
  args: Given<typeof INTERPOLATE_PARAMETERS & { results: ResultParameters }>,
  { side, channels, result }: InterpolateSpec,
): void {
  const { outputHeight: height, outputWidth: width } = args.geometry;
  const [output, { format }] = [args.results.matrices[0], result];
  const storeTile = resultWriter(fn, args.results, result);
  const lanes = Math.min(fn.target.lanes, channels);
  const points = side + 2;
  const layout = tileLayout(side, channels, fn.target.lanes);
  const { pointBytes } = layout;
  forEachTile(fn, args, layout, ({ tile, image, y, x }) => {
    fn.for(0, points * pointBytes, pointBytes, (column) =>
      transformLine(fn, interpolate, layout, fn.let(offsetBy(tile, column)), points),
    );
    const room = fn.let(i32.sub(width, x));
    fn.for(0, fn.let(min(i32.sub(height, y), side)), 1, (row) => {
      const line = fn.let(offsetBy(tile, row, points * pointBytes));
      const pixel = fn.let(stepped(x, stepped(i32.add(y, row), image, height), width));
      fn.forTiles(F32_BYTES * channels, F32_BYTES * lanes, (channel) => {
        const values = times(points, (at) => fn.let(loadVector('f32', offsetBy(line, channel), at * pointBytes)));
        const results = interpolate(fn, values).map((value) => fn.let(value));
        results.forEach((result, at) => {
          const later = offsetBy(output.address, i32.add(pixel, at + TILES_AHEAD * side), output.rowBytes);
          fn.prefetch(offsetBy(later, bytesInFormat(channel, format)), 0);
          fn.if(i32.less(at, room), () => storeTile(i32.add(pixel, at), channel, [[result]], lanes));
        });
      });
    });
  });
}

export const interpolateKernel = defineKernel(
  'interpolate',
  ({ result }: InterpolateSpec) => ({ ...INTERPOLATE_PARAMETERS, results: resultParameters(result) }),
  interpolateTiles,
);
