// Winograd's minimal filtering for 3x3 windows. A tile of the input and the weights are evaluated at a few points,
// multiplied there (one matrix product for each point), and interpolated back: 36 products in the place of 144.
import { LANES, times, VECTOR_BYTES } from '../lanes/lanes.ts';
import { mulAdd } from '../wasm/features.ts';
import type { FunctionBuilder } from '../wasm/function.ts';
import { f32x4, i32, min, offsetBy, select, type Term, type Vector, v128 } from '../wasm/instructions.ts';
import { defineKernel, type Given, type KernelBuilder } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultSpec, resultParameters, resultWriter } from './results.ts';
import { GEOMETRY } from './window.ts';

/** The results along one side of a tile. The tile's input is 2 longer. */
export type TileSide = 2 | 4;

// The points are 0, ±A, ±B and infinity. These lose less to rounding than the usual 1 and 2.
const A = 0.75;
const B = 1.5;

/** For each point, the factors of a window's three weights. */
export function weightTransform(side: TileSide): number[][] {
  const pair = (point: number, scale: number): number[][] =>
    [point, -point].map((x) => [1 / scale, x / scale, (x * x) / scale]);
  const pairs =
    side === 2 ? pair(1, 2) : [...pair(A, 2 * A * A * (A * A - B * B)), ...pair(B, 2 * B * B * (B * B - A * A))];
  return [[side === 2 ? 1 : 1 / (A * B) ** 2, 0, 0], ...pairs, [0, 0, 1]];
}

const { add, sub, mul } = f32x4;

function evaluate(fn: FunctionBuilder, d: readonly Vector[]): Vector[] {
  if (d.length === 4) return [sub(d[0], d[2]), add(d[1], d[2]), sub(d[2], d[1]), sub(d[3], d[1])];
  const end = (at: number): Vector => mulAdd(d[at], (A * B) ** 2, mulAdd(d[at + 2], -(A * A + B * B), d[at + 4]));
  const pair = (point: number, other: number): Vector[] => {
    const even = fn.let(mulAdd(d[2], -other * other, d[4]));
    const odd = fn.let(mul(mulAdd(d[1], -other * other, d[3]), point));
    return [add(even, odd), sub(even, odd)];
  };
  return [end(0), ...pair(A, B), ...pair(B, A), end(1)];
}

function interpolate(fn: FunctionBuilder, m: readonly Vector[]): Vector[] {
  if (m.length === 4) return [add(add(m[1], m[2]), m[0]), add(sub(m[1], m[2]), m[3])];
  const [sumA, gapA, sumB, gapB] = [add(m[1], m[2]), sub(m[1], m[2]), add(m[3], m[4]), sub(m[3], m[4])].map((v) =>
    fn.let(v),
  );
  return [
    add(add(sumA, sumB), m[0]),
    mulAdd(gapA, A, mul(gapB, B)),
    mulAdd(sumA, A ** 2, mul(sumB, B ** 2)),
    mulAdd(gapA, A ** 3, mulAdd(gapB, B ** 3, m[5])),
  ];
}

interface TileSpec {
  readonly side: TileSide;
  readonly channels: number;
}

/** `count` tiles from the `first`, counted through the whole batch, in which a plane has `down` by `across`. */
const RANGE = numbers('first', 'count', 'down', 'across');

interface TileLayout {
  readonly side: TileSide;
  readonly pointBytes: number;
  readonly tileBytes: number;
}

/** A tile in scratch memory is `[y, x, channels]`, padded so that tiles do not all fall on the same cache sets. */
export function tileLayout(side: TileSide, channels: number): TileLayout {
  const pointBytes = Math.ceil(channels / LANES) * VECTOR_BYTES;
  return { side, pointBytes, tileBytes: (side + 2) ** 2 * pointBytes + 64 };
}

interface TilePlace {
  readonly tile: Term<'i32'>;
  readonly image: Term<'i32'>;
  /** Of the tile's first result. */
  readonly y: Term<'i32'>;
  readonly x: Term<'i32'>;
}

function forEachTile(
  fn: KernelBuilder,
  { tiles: tile, range }: Given<{ tiles: 'address'; range: typeof RANGE }>,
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
  fn: FunctionBuilder,
  transform: typeof evaluate,
  { side, pointBytes }: TileLayout,
  start: Term<'i32'>,
  pointsApart: number,
  sources?: readonly Term<'i32'>[],
): void {
  const step = pointsApart * pointBytes;
  fn.for(0, pointBytes, VECTOR_BYTES, (channel) => {
    const cursor = fn.let(i32.add(start, channel));
    const line = times(side + 2, (at) =>
      fn.let(sources ? v128.load(i32.add(sources[at], channel)) : v128.load(cursor, at * step)),
    );
    for (const [at, value] of transform(fn, line).entries()) fn.do(v128.store(cursor, value, at * step));
  });
}

/** `zeros` is a pixel's worth of them, for the padding. */
export const evaluateKernel = defineKernel(
  'evaluate',
  (_: TileSpec) => ({ ...addresses('input', 'zeros', 'tiles'), geometry: GEOMETRY, range: RANGE }),
  (fn, args, { side, channels }) => {
    const { input, zeros } = args;
    const { height, width, padTop, padLeft } = args.geometry;
    const points = side + 2;
    const layout = tileLayout(side, channels);
    const { pointBytes } = layout;
    const pixelBytes = 4 * channels;
    forEachTile(fn, args, layout, ({ tile, image, y, x }) => {
      const left = fn.let(i32.sub(x, padLeft));
      fn.for(0, points, 1, (row) => {
        const inputY = fn.let(i32.sub(i32.add(y, row), padTop));
        const rowStart = fn.let(offsetBy(input, offsetBy(left, offsetBy(inputY, image, height), width), pixelBytes));
        const sources = times(points, (column) => {
          const isInside = i32.and(i32.lessU(inputY, height), i32.lessU(i32.add(left, column), width));
          return fn.let(select(isInside, i32.add(rowStart, column * pixelBytes), zeros));
        });
        transformLine(fn, evaluate, layout, fn.let(offsetBy(tile, row, points * pointBytes)), 1, sources);
      });
      fn.for(0, points * pointBytes, pointBytes, (column) =>
        transformLine(fn, evaluate, layout, fn.let(i32.add(tile, column)), points),
      );
    });
  },
);

export const interpolateKernel = defineKernel(
  'interpolate',
  ({ result }: TileSpec & { readonly result: ResultSpec }) => ({
    ...addresses('tiles'),
    geometry: GEOMETRY,
    range: RANGE,
    results: resultParameters(result),
  }),
  (fn, args, { side, channels, result }) => {
    const { outputHeight: height, outputWidth: width } = args.geometry;
    const storeTile = resultWriter(fn, args.results, result);
    const lanes = Math.min(LANES, channels);
    const points = side + 2;
    const layout = tileLayout(side, channels);
    const { pointBytes } = layout;
    forEachTile(fn, args, layout, ({ tile, image, y, x }) => {
      fn.for(0, points * pointBytes, pointBytes, (column) =>
        transformLine(fn, interpolate, layout, fn.let(i32.add(tile, column)), points),
      );
      const room = fn.let(i32.sub(width, x));
      fn.for(0, fn.let(min(i32.sub(height, y), side)), 1, (row) => {
        const line = fn.let(offsetBy(tile, row, points * pointBytes));
        const pixel = fn.let(offsetBy(x, offsetBy(i32.add(y, row), image, height), width));
        fn.forTiles(4 * channels, 4 * lanes, (channel) => {
          const values = times(points, (at) => fn.let(v128.load(i32.add(line, channel), at * pointBytes)));
          const results = interpolate(fn, values).map((value) => fn.let(value));
          results.forEach((result, at) => {
            fn.if(i32.less(at, room), () => storeTile(i32.add(pixel, at), channel, [[result]], lanes));
          });
        });
      });
    });
  },
);
