// Attention for many queries of one head. The lanes run along the queries, so both products use the product kernel's
// tile with keys and values as its left matrix, and the online softmax never combines lanes.
// Blocks of keys start on multiples of their length, so a query's result does not depend on which others share its call.
import { type Format, widthOf } from '@tensel/ir/internal';
import { floatsOf, times } from '../../lanes/lanes.ts';
import { gatherLanes, loadLanes } from '../../lanes/memory.ts';
import { fallingExp } from '../../lanes/transcendental.ts';
import type { KernelBuilder } from '../../vector/builder.ts';
import type { Floats, Int, Mask, Pointer, Term, Variable } from '../../vector/code.ts';
import { F32_BYTES, load, loadVector } from '../../vector/memory.ts';
import { address, f32x, i32, mask, min, offsetBy, select } from '../../vector/operations.ts';
import type { Target } from '../../vector/target.ts';
import { CACHE_LINE } from '../../vector/target.ts';
import { constant } from '../../vector/terms.ts';
import { defineKernel, type Given } from '../kernel.ts';
import { addresses, numbers } from '../parameters.ts';
import {
  type AttentionSpec,
  capped,
  clamp,
  forVectors,
  LOWEST_FLOAT,
  loadFloats,
  ROWS,
  roundUp,
  SEQUENCE,
  type Sight,
  sightOf,
  storeResult,
} from './common.ts';

/** A power of two. */
export const BLOCK_KEYS = 64;

export interface TilesSpec extends AttentionSpec {
  /** Whether the bias differs between queries. */
  readonly isBiasByQuery: boolean;
}

/** The last four addresses are scratch memory, of the sizes that `tileLayout` gives. */
const PARAMETERS = {
  sequence: SEQUENCE,
  query: ROWS,
  key: ROWS,
  value: ROWS,
  bias: ROWS,
  output: ROWS,
  ...numbers('rows', 'biasKeyStep'),
  ...addresses('keys', 'values', 'scores', 'states'),
};

/** In bytes. A line has one float32 for each query of a tile. */
interface TileLayout {
  readonly line: number;
  /** Of a block's keys and values, which are copied as float32. */
  readonly keyRow: number;
  readonly valueRow: number;
  /** A tile's state is lines: the largest scores, the sums of weights, the queries' features, and the sums of values. */
  readonly totalsAt: number;
  readonly queriesAt: number;
  readonly sumsAt: number;
  readonly state: number;
}

export function tileLayout({ productTile, lanes }: Target, { size, valueSize }: AttentionSpec): TileLayout {
  const line = F32_BYTES * productTile.columns;
  const paddedValues = roundUp(valueSize, productTile.rows);
  return {
    line,
    keyRow: F32_BYTES * roundUp(size, lanes),
    valueRow: F32_BYTES * roundUp(paddedValues, lanes),
    totalsAt: line,
    queriesAt: 2 * line,
    sumsAt: (2 + size) * line,
    state: (2 + size + paddedValues) * line,
  };
}

interface Context {
  readonly fn: KernelBuilder;
  readonly args: Given<typeof PARAMETERS>;
  readonly spec: TilesSpec;
  readonly layout: TileLayout;
  readonly sight: Sight;
  /** In a line. */
  readonly vectors: number;
}

/** One tile's work on one block. Keys are counted from the block's start. */
interface Visit {
  readonly row: Term<'i32'>;
  readonly state: Pointer;
  readonly block: Term<'i32'>;
  /** The keys that any query of the tile sees. */
  readonly first: Term<'i32'>;
  readonly end: Term<'i32'>;
  /** The limits of the tile's first query, not clamped. */
  readonly ownFirst: Term<'i32'>;
  readonly ownEnd: Term<'i32'>;
}

type Sums = readonly (readonly Variable<'f32x'>[])[];

const hasReach = ({ reach }: AttentionSpec): boolean => reach.some(Number.isFinite);

function forTiles({ fn, args, layout }: Context, visit: (row: Term<'i32'>, state: Pointer) => void): void {
  const state = fn.let(args.states, 'state');
  fn.for(0, args.rows, fn.target.productTile.columns, (row) => {
    visit(row, state);
    fn.advance(state, layout.state);
  });
}

/** For each lane of one of a tile's vectors, its row. Lanes past the last row repeat that. */
function laneRows({ fn, args }: Context, rows: Given<typeof ROWS>, tileRow: Term<'i32'>, vector: number): Pointer[] {
  const { lanes } = fn.target;
  const last = fn.let(i32.sub(args.rows, 1), 'lastRow');
  return times(lanes, (lane) => {
    const row = min(fn.let(i32.add(tileRow, vector * lanes + lane)), last);
    return fn.let(offsetBy(rows.address, row, rows.step), 'laneRow');
  });
}

function startTile(context: Context, row: Term<'i32'>, state: Pointer): void {
  const { fn, args, spec, layout } = context;
  const format = spec.formats.query;
  for (let vector = 0; vector < context.vectors; vector++) {
    const offset = vector * fn.vectorBytes;
    const rows = laneRows(context, args.query, row, vector);
    fn.store('f32', state, constant('f32x', LOWEST_FLOAT), offset);
    fn.store('f32', state, constant('f32x', 0), layout.totalsAt + offset);
    fn.for(0, spec.size, 1, (feature) => {
      const elements = rows.map((start) => offsetBy(start, feature, widthOf(format)));
      const scaled = f32x.mul(floatsOf(gatherLanes(fn, format, elements)), spec.scale);
      fn.store('f32', offsetBy(state, feature, layout.line), scaled, layout.queriesAt + offset);
    });
  }
  fn.for(layout.sumsAt, layout.state, fn.vectorBytes, (offset) =>
    fn.store('f32', offsetBy(state, offset), constant('f32x', 0)),
  );
}

function copyRow(fn: KernelBuilder, format: Format, size: number, from: Pointer, to: Pointer): void {
  const [source, target] = [fn.let(from, 'source'), fn.let(to, 'target')];
  forVectors(fn, size, (start, count) =>
    fn.store('f32', offsetBy(target, start, F32_BYTES), loadFloats(fn, format, source, start, count)),
  );
}

function prefetchRow(fn: KernelBuilder, start: Pointer, bytes: number): void {
  if (!fn.target.supports.prefetch) return;
  const row = fn.let(start, 'next');
  fn.for(0, bytes, CACHE_LINE, (offset) => fn.prefetch(offsetBy(row, offset), 0));
}

function zeroSums({ fn, vectors }: Context): Sums {
  return times(fn.target.productTile.rows, () => times(vectors, () => fn.let(constant('f32x', 0), 'sum')));
}

/** Adds to each row of sums a line times one element. The rows' elements lie `rowBytes` apart. */
function addProducts(
  fn: KernelBuilder,
  sums: Sums,
  left: Pointer,
  rowBytes: number,
  line: Pointer,
  seen?: Mask[],
): void {
  const factors: Floats[] = [];
  for (let vector = sums[0].length - 1; vector >= 0; vector--) {
    factors[vector] = fn.let(loadVector('f32', line, vector * fn.vectorBytes), 'factors');
  }
  for (const row of fn.target.productTile.rowOrder(sums.length, false)) {
    const element = fn.let(f32x.splat(load('f32', left, row * rowBytes)), 'element');
    for (const [vector, sum] of sums[row].entries()) {
      const added = f32x.fma(element, factors[vector], sum);
      fn.set(sum, seen ? select(seen[vector], added, sum) : added);
    }
  }
}

/** Adds the products of all lines from `firstLine` up to `endLine`, of which there is at least one. */
function multiply(
  { fn, layout }: Context,
  sums: Sums,
  left: { readonly start: Pointer; readonly rowBytes: number; readonly step: number },
  firstLine: Pointer,
  endLine: Pointer,
): void {
  const [cursor, line, end] = [fn.let(left.start, 'cursor'), fn.let(firstLine, 'line'), fn.pin(endLine, 'end')];
  fn.doWhile(() => {
    addProducts(fn, sums, cursor, left.rowBytes, line);
    fn.advance(cursor, left.step);
    fn.advance(line, layout.line);
    return address.notEqual(line, end);
  });
}

/** The last rows of the last product may lie past the keys. Nothing reads their scores. */
function score(context: Context, { state, first, end }: Visit): void {
  const { fn, args, layout } = context;
  fn.for(first, end, fn.target.productTile.rows, (key) => {
    const sums = zeroSums(context);
    const left = { start: offsetBy(args.keys, key, layout.keyRow), rowBytes: layout.keyRow, step: F32_BYTES };
    multiply(context, sums, left, offsetBy(state, layout.queriesAt), offsetBy(state, layout.sumsAt));
    const scores = fn.let(offsetBy(args.scores, key, layout.line), 'scores');
    for (const [index, sum] of sums.flat().entries()) fn.store('f32', scores, sum, index * fn.vectorBytes);
  });
}

/** The queries of one of a tile's vectors that see a key. */
function seeing({ fn }: Context, { ownFirst, ownEnd }: Visit, key: Term<'i32'>, vector: number): Mask {
  const place = i32.add(key, 1 - vector * fn.target.lanes);
  const haveBegun = mask.firstLanes(i32.sub(place, ownFirst));
  const haveEnded = mask.firstLanes(i32.sub(place, ownEnd));
  return fn.let(mask.and(haveBegun, mask.not(haveEnded)), 'seeing');
}

/** Gives a function that loads a key's bias for one of a tile's vectors. */
function biasReader(context: Context, visit: Visit, vector: number, format: Format): (key: Term<'i32'>) => Floats {
  const { fn, args, spec } = context;
  const rows = spec.isBiasByQuery ? laneRows(context, args.bias, visit.row, vector) : [args.bias.address];
  return (key) => {
    const offset = fn.let(i32.mul(i32.add(visit.block, key), args.biasKeyStep), 'biasOffset');
    const elements = rows.map((row) => offsetBy(row, offset));
    return floatsOf(gatherLanes(fn, format, elements));
  };
}

/** Turns one vector's scores into weights. Gives the factor by which its earlier sums shrink. */
function weigh(context: Context, visit: Visit, vector: number): Floats {
  const { fn, args, spec, layout } = context;
  const { state, first, end } = visit;
  const offset = vector * fn.vectorBytes;
  const forScores = (body: (key: Term<'i32'>, line: Pointer, score: Variable<'f32x'>) => void): void =>
    fn.for(first, end, 1, (key) => {
      const line = fn.let(offsetBy(args.scores, key, layout.line), 'line');
      body(key, line, fn.let(loadVector('f32', line, offset), 'score'));
    });

  const earlier = fn.let(loadVector('f32', state, offset), 'earlier');
  const largest = fn.let(earlier, 'largest');
  const biasAt = spec.biasFormat && biasReader(context, visit, vector, spec.biasFormat);
  forScores((key, line, score) => {
    if (spec.softcap) fn.set(score, capped(fn, score, spec.softcap));
    if (biasAt) fn.set(score, f32x.add(score, biasAt(key)));
    if (hasReach(spec)) fn.set(score, select(seeing(context, visit, key, vector), score, -Infinity));
    if (spec.softcap || biasAt || hasReach(spec)) fn.store('f32', line, score, offset);
    fn.set(largest, f32x.larger(largest, score));
  });
  const total = fn.let(constant('f32x', 0), 'total');
  forScores((_key, line, score) => {
    const weight = fn.let(fallingExp(fn, f32x.sub(score, largest)), 'weight');
    fn.store('f32', line, weight, offset);
    fn.set(total, f32x.add(total, weight));
  });
  const shrink = fn.let(fallingExp(fn, f32x.sub(earlier, largest)), 'shrink');
  const totalAt = layout.totalsAt + offset;
  fn.store('f32', state, largest, offset);
  fn.store('f32', state, f32x.fma(loadVector('f32', state, totalAt), shrink, total), totalAt);
  return shrink;
}

function addValues(context: Context, visit: Visit, shrinks: readonly Floats[]): void {
  const { fn, args, spec, layout, vectors } = context;
  const { rows, columns } = fn.target.productTile;
  const { state, first, end } = visit;
  const lineOf = (key: Term<'i32'>): Pointer => offsetBy(args.scores, key, layout.line);
  // All queries of the tile see these keys. A weight of 0 would not hide another key's value if that is not finite.
  const [hasStart, hasEnd] = spec.reach.map(Number.isFinite);
  const sharedFirst = hasStart ? clamp(fn, i32.add(visit.ownFirst, columns - 1), first, end) : first;
  const sharedEnd = hasEnd ? clamp(fn, visit.ownEnd, sharedFirst, end) : end;

  fn.for(0, spec.valueSize, rows, (feature) => {
    const sums = zeroSums(context);
    const valuesOf = (key: Term<'i32'>): Pointer =>
      offsetBy(offsetBy(args.values, feature, F32_BYTES), key, layout.valueRow);
    const addWhereSeen = (key: Term<'i32'>): void => {
      const seen = times(vectors, (vector) => seeing(context, visit, key, vector));
      addProducts(fn, sums, fn.let(valuesOf(key)), F32_BYTES, fn.let(lineOf(key)), seen);
    };
    const addShared = (): void => {
      const left = { start: valuesOf(sharedFirst), rowBytes: F32_BYTES, step: layout.valueRow };
      multiply(context, sums, left, lineOf(sharedFirst), lineOf(sharedEnd));
    };
    if (hasStart) fn.forAny(first, sharedFirst, 1, addWhereSeen);
    if (hasReach(spec)) fn.if(i32.less(sharedFirst, sharedEnd), addShared);
    else addShared();
    if (hasEnd) fn.forAny(sharedEnd, end, 1, addWhereSeen);

    const lines = fn.let(offsetBy(state, feature, layout.line), 'lines');
    for (const [index, sum] of sums.flat().entries()) {
      const offset = layout.sumsAt + index * fn.vectorBytes;
      fn.store('f32', lines, f32x.fma(loadVector('f32', lines, offset), shrinks[index % vectors], sum), offset);
    }
  });
}

/** Of the block's keys, the call sees those from `blockFirst` up to `blockEnd`. */
function addBlock(context: Context, block: Term<'i32'>, blockFirst: Term<'i32'>, blockEnd: Term<'i32'>): void {
  const { fn, args, spec, layout, sight } = context;
  fn.for(blockFirst, blockEnd, 1, (key) => {
    const rowOf = ({ address, step }: Given<typeof ROWS>): Pointer => offsetBy(address, i32.add(block, key), step);
    prefetchRow(fn, offsetBy(rowOf(args.key), BLOCK_KEYS, args.key.step), spec.size * widthOf(spec.formats.key));
    prefetchRow(
      fn,
      offsetBy(rowOf(args.value), BLOCK_KEYS, args.value.step),
      spec.valueSize * widthOf(spec.formats.value),
    );
    copyRow(fn, spec.formats.key, spec.size, rowOf(args.key), offsetBy(args.keys, key, layout.keyRow));
    copyRow(fn, spec.formats.value, spec.valueSize, rowOf(args.value), offsetBy(args.values, key, layout.valueRow));
  });
  forTiles(context, (row, state) => {
    const ownFirst = fn.let(i32.sub(i32.add(sight.first, row), block), 'ownFirst');
    const ownEnd = fn.let(i32.sub(i32.add(sight.end, row), block), 'ownEnd');
    const first = clamp(fn, ownFirst, blockFirst, blockEnd);
    const end = clamp(fn, i32.add(ownEnd, fn.target.productTile.columns - 1), blockFirst, blockEnd);
    const visit: Visit = { row, state, block, first, end, ownFirst, ownEnd };
    fn.if(i32.less(first, end), () => {
      score(context, visit);
      const shrinks = times(context.vectors, (vector) => weigh(context, visit, vector));
      addValues(context, visit, shrinks);
    });
  });
}

function finishTile({ fn, args, spec, layout }: Context, tileRow: Term<'i32'>, state: Pointer): void {
  const rows = fn.let(min(i32.sub(args.rows, tileRow), fn.target.productTile.columns), 'rows');
  fn.for(0, rows, 1, (row) => {
    const column = fn.let(offsetBy(state, row, F32_BYTES), 'column');
    const total = fn.let(f32x.splat(load('f32', column, layout.totalsAt)), 'total');
    const output = fn.let(offsetBy(args.output.address, i32.add(tileRow, row), args.output.step), 'output');
    storeResult(fn, spec, output, total, (feature: Int, count) => {
      const sums = fn.let(offsetBy(offsetBy(column, layout.sumsAt), feature, layout.line), 'sums');
      return floatsOf(loadLanes(fn, 'f32', count, sums, constant('i32', layout.line)));
    });
  });
}

function attendInTiles(fn: KernelBuilder, args: Given<typeof PARAMETERS>, spec: TilesSpec): void {
  const { target } = fn;
  const sight = sightOf(fn, args.sequence, spec);
  const vectors = target.productTile.columns / target.lanes;
  const context: Context = { fn, args, spec, layout: tileLayout(target, spec), sight, vectors };
  const first = clamp(fn, sight.first, 0, sight.count);
  const end = clamp(fn, i32.add(sight.end, i32.sub(args.rows, 1)), 0, sight.count);

  forTiles(context, (row, state) => startTile(context, row, state));
  fn.if(i32.less(first, end), () =>
    fn.for(i32.and(first, -BLOCK_KEYS), end, BLOCK_KEYS, (block) => {
      const inBlock = (key: Term<'i32'>): Term<'i32'> => clamp(fn, i32.sub(key, block), 0, BLOCK_KEYS);
      addBlock(context, block, inBlock(first), inBlock(end));
    }),
  );
  forTiles(context, (row, state) => finishTile(context, row, state));
}

export const attentionTilesKernel = defineKernel('attentionTiles', () => PARAMETERS, attendInTiles);
