// Attention for one query over a long cache. The lanes run along the features, and heads that share keys share their
// loads. Each segment of the keys gives a partial result, so that threads can share them; a second kernel merges those.
// Segments start on multiples of their length, so the result depends on neither the threads nor the capacity.
import { widthOf } from '@tensel/ir/internal';
import { floatsOf, times } from '../../lanes/lanes.ts';
import { loadLanes } from '../../lanes/memory.ts';
import { fallingExp } from '../../lanes/transcendental.ts';
import type { KernelBuilder } from '../../vector/builder.ts';
import type { Floats, Int, Pointer, Term } from '../../vector/code.ts';
import { F32_BYTES, load, loadVector } from '../../vector/memory.ts';
import { f32x, i32, mask, min, offsetBy, select, stepped } from '../../vector/operations.ts';
import type { Target } from '../../vector/target.ts';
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
  sightOf,
  storeResult,
} from './common.ts';

export const SEGMENT_KEYS = 256;
const MOST_HEADS_AT_ONCE = 4;
const MOST_STREAMS = 4;
const STREAM_AHEAD_BYTES = 1024;
const WORKING_REGISTERS = 3;

/** A partial result is the largest score, the sum of the weights, and from here on the weighted sums of values. */
const SUMS_AT = 16;
const TOTAL_AT = F32_BYTES;

export interface SegmentsSpec extends AttentionSpec {
  /** How many heads share their keys. */
  readonly group: number;
  /** Whether the bias differs between keys. */
  readonly isBiasByKey: boolean;
}

/** In bytes, for each head. */
interface SegmentLayout {
  readonly queryRow: number;
  readonly scoreRow: number;
  readonly partial: number;
}

export function segmentLayout({ lanes }: Target, { size, valueSize }: AttentionSpec): SegmentLayout {
  return {
    queryRow: F32_BYTES * roundUp(size, lanes),
    scoreRow: F32_BYTES * roundUp(SEGMENT_KEYS, lanes),
    partial: SUMS_AT + F32_BYTES * roundUp(valueSize, lanes),
  };
}

/**
 * The rows of `query` and `bias` are heads, and those of `partials` segments, each with a result for every head.
 * Of the segments that the query sees, a call takes every `shares`th. `queries` and `scores` are scratch memory.
 */
const PARAMETERS = {
  sequence: SEQUENCE,
  query: ROWS,
  key: ROWS,
  value: ROWS,
  bias: ROWS,
  partials: ROWS,
  ...numbers('share', 'shares'),
  ...addresses('queries', 'scores'),
};

/** Some heads' work on one segment. All addresses are those of the first head and the first key that it sees. */
interface Visit {
  readonly fn: KernelBuilder;
  readonly args: Given<typeof PARAMETERS>;
  readonly spec: SegmentsSpec;
  readonly layout: SegmentLayout;
  readonly heads: number;
  readonly keyCount: Term<'i32'>;
  readonly queries: Pointer;
  readonly keys: Pointer;
  readonly values: Pointer;
  readonly bias: Pointer;
  readonly partials: Pointer;
}

/**
 * How many rows of keys, or of values, are taken together. They lie far apart, so each is a stream that the processor
 * can fetch ahead. A row needs a register for its features and one for each head.
 */
function streamsFor({ registers }: Target, heads: number): number {
  return Math.min(MOST_STREAMS, Math.floor((registers - WORKING_REGISTERS) / (heads + 1)));
}

function score({ fn, args, spec, layout, heads, keyCount, queries, keys }: Visit): void {
  const { lanes } = fn.target;
  const streams = streamsFor(fn.target, heads);
  const lastKey = fn.let(i32.sub(keyCount, 1), 'lastKey');
  const streamLength = fn.let(i32.add(i32.divU(lastKey, streams), 1), 'streamLength');
  fn.for(0, streamLength, 1, (firstKey) => {
    // A stream that has run out repeats the last key.
    const places = times(streams, (stream) => fn.let(min(fn.let(stepped(firstKey, stream, streamLength)), lastKey)));
    const rows = places.map((key) => fn.pin(offsetBy(keys, key, args.key.step), 'key'));
    const sums = times(heads, () => rows.map(() => fn.let(constant('f32x', 0), 'sum')));
    forVectors(fn, spec.size, (feature, count) => {
      const counted = (vector: Floats): Floats =>
        count < lanes ? fn.let(select(mask.firstLanes(count), vector, 0)) : vector;
      const features = rows.map((row) => counted(loadFloats(fn, spec.formats.key, row, feature, count)));
      for (const row of rows) fn.prefetch(offsetBy(row, feature, widthOf(spec.formats.key)), STREAM_AHEAD_BYTES);
      const cursor = fn.let(offsetBy(queries, feature, F32_BYTES), 'cursor');
      for (const [head, own] of sums.entries()) {
        const query = counted(fn.let(loadVector('f32', cursor, head * layout.queryRow), 'query'));
        for (const [index, sum] of own.entries()) fn.set(sum, f32x.fma(query, features[index], sum));
      }
    });
    for (const [stream, key] of places.entries()) {
      const scores = fn.let(offsetBy(args.scores, key, F32_BYTES), 'scores');
      for (const [head, own] of sums.entries())
        fn.store('f32', scores, f32x.reduceAdd(own[stream]), head * layout.scoreRow);
    }
  });
}

/** Turns one head's scores into weights. */
function weigh({ fn, args, spec, layout, keyCount, bias, partials }: Visit, head: Term<'i32'>): void {
  const { lanes } = fn.target;
  const { biasFormat, isBiasByKey } = spec;
  const scores = fn.let(offsetBy(args.scores, head, layout.scoreRow), 'scores');
  const biases = fn.let(offsetBy(bias, head, args.bias.step), 'biases');
  const largest = fn.let(constant('f32x', LOWEST_FLOAT), 'largest');
  fn.for(0, keyCount, lanes, (key) => {
    const place = fn.let(offsetBy(scores, key, F32_BYTES), 'place');
    const score = fn.let(capped(fn, loadVector('f32', place), spec.softcap), 'score');
    if (biasFormat) {
      const start = isBiasByKey ? offsetBy(biases, key, widthOf(biasFormat)) : biases;
      fn.set(score, f32x.add(score, floatsOf(loadLanes(fn, biasFormat, lanes, start, isBiasByKey ? 'next' : 'same'))));
    }
    fn.set(score, select(mask.firstLanes(i32.sub(keyCount, key)), score, -Infinity));
    fn.store('f32', place, score);
    fn.set(largest, f32x.larger(largest, score));
  });
  const partial = fn.let(offsetBy(partials, head, layout.partial), 'partial');
  const top = fn.let(f32x.reduceLarger(largest), 'top');
  fn.store('f32', partial, top);
  fn.set(largest, f32x.splat(top));
  const total = fn.let(constant('f32x', 0), 'total');
  fn.for(0, keyCount, lanes, (key) => {
    const place = fn.let(offsetBy(scores, key, F32_BYTES), 'place');
    const weights = fn.let(fallingExp(fn, f32x.sub(loadVector('f32', place), largest)), 'weights');
    fn.store('f32', place, weights);
    fn.set(total, f32x.add(total, weights));
  });
  fn.store('f32', partial, f32x.reduceAdd(total), TOTAL_AT);
}

/** The sums stay in memory, so that each row of values is read once, from end to end. */
function addValues({ fn, args, spec, layout, heads, keyCount, values, partials }: Visit): void {
  const streams = streamsFor(fn.target, heads);
  const sumsAt = (head: number): number => head * layout.partial + SUMS_AT;
  fn.for(0, layout.partial - SUMS_AT, fn.vectorBytes, (offset) => {
    for (let head = 0; head < heads; head++)
      fn.store('f32', offsetBy(partials, offset), constant('f32x', 0), sumsAt(head));
  });
  const addRows = (keys: readonly Term<'i32'>[]): void => {
    const rows = keys.map((key) => fn.pin(offsetBy(values, key, args.value.step), 'row'));
    const weights = times(heads, (head) =>
      keys.map((key) =>
        fn.let(f32x.splat(load('f32', offsetBy(args.scores, key, F32_BYTES), head * layout.scoreRow)), 'weight'),
      ),
    );
    forVectors(fn, spec.valueSize, (feature, count) => {
      const features = rows.map((row) => loadFloats(fn, spec.formats.value, row, feature, count));
      for (const row of rows) fn.prefetch(offsetBy(row, feature, widthOf(spec.formats.value)), STREAM_AHEAD_BYTES);
      const sums = fn.let(offsetBy(partials, feature, F32_BYTES), 'sums');
      for (const [head, own] of weights.entries()) {
        let sum: Floats = loadVector('f32', sums, sumsAt(head));
        for (const [stream, weight] of own.entries()) sum = f32x.fma(weight, features[stream], sum);
        fn.store('f32', sums, sum, sumsAt(head));
      }
    });
  };
  const streamLength = fn.let(i32.divU(keyCount, streams), 'streamLength');
  fn.forAny(0, streamLength, 1, (key) =>
    addRows(times(streams, (stream) => fn.let(stepped(key, stream, streamLength)))),
  );
  fn.forAny(i32.mul(streamLength, streams), keyCount, 1, (key) => addRows([key]));
}

/** The keys that the query sees, and the segments that hold them. */
function segmentsOf(
  fn: KernelBuilder,
  sequence: Given<typeof SEQUENCE>,
  spec: AttentionSpec,
): Record<'first' | 'end' | 'firstSegment' | 'endSegment', Term<'i32'>> {
  const sight = sightOf(fn, sequence, spec);
  const first = clamp(fn, sight.first, 0, sight.count);
  const end = clamp(fn, sight.end, 0, sight.count);
  const firstSegment = fn.let(i32.divU(first, SEGMENT_KEYS), 'firstSegment');
  const endSegment = select(i32.less(first, end), i32.divU(i32.add(end, SEGMENT_KEYS - 1), SEGMENT_KEYS), 0);
  return { first, end, firstSegment, endSegment: fn.let(endSegment, 'endSegment') };
}

function scaleQueries(fn: KernelBuilder, args: Given<typeof PARAMETERS>, spec: SegmentsSpec): void {
  const { queryRow } = segmentLayout(fn.target, spec);
  fn.for(0, spec.group, 1, (head) => {
    const source = fn.let(offsetBy(args.query.address, head, args.query.step), 'source');
    const target = fn.let(offsetBy(args.queries, head, queryRow), 'target');
    forVectors(fn, spec.size, (feature, count) => {
      const scaled = f32x.mul(loadFloats(fn, spec.formats.query, source, feature, count), spec.scale);
      fn.store('f32', offsetBy(target, feature, F32_BYTES), scaled);
    });
  });
}

function attendToSegments(fn: KernelBuilder, args: Given<typeof PARAMETERS>, spec: SegmentsSpec): void {
  const { group, biasFormat } = spec;
  const layout = segmentLayout(fn.target, spec);
  const heads = Math.ceil(group / Math.ceil(group / MOST_HEADS_AT_ONCE));
  const biasKeyStep = biasFormat && spec.isBiasByKey ? widthOf(biasFormat) : 0;
  const { first, end, firstSegment, endSegment } = segmentsOf(fn, args.sequence, spec);
  const segment = fn.let(i32.add(firstSegment, args.share), 'segment');

  const visitSegment = (): void => {
    const key = clamp(fn, i32.mul(segment, SEGMENT_KEYS), first, end);
    const keyEnd = clamp(fn, i32.mul(i32.add(segment, 1), SEGMENT_KEYS), first, end);
    const rowOf = (rows: Given<typeof ROWS>, row: Int): Pointer => offsetBy(rows.address, row, rows.step);
    fn.forTiles(group, heads, (head) => {
      const visit: Visit = {
        ...{ fn, args, spec, layout, heads },
        keyCount: fn.let(i32.sub(keyEnd, key), 'keyCount'),
        queries: fn.pin(offsetBy(args.queries, head, layout.queryRow), 'queries'),
        keys: fn.let(rowOf(args.key, key), 'keys'),
        values: fn.let(rowOf(args.value, key), 'values'),
        bias: fn.let(offsetBy(rowOf(args.bias, head), key, biasKeyStep), 'bias'),
        partials: fn.let(offsetBy(rowOf(args.partials, segment), head, layout.partial), 'partials'),
      };
      score(visit);
      fn.for(0, heads, 1, (index) => weigh(visit, index));
      addValues(visit);
    });
  };
  fn.if(i32.less(segment, endSegment), () => {
    scaleQueries(fn, args, spec);
    fn.doWhile(() => {
      visitSegment();
      fn.advance(segment, args.shares);
      return i32.less(segment, endSegment);
    });
  });
}

export const attentionSegmentsKernel = defineKernel('attentionSegments', () => PARAMETERS, attendToSegments);

/** The rows of `output` are heads. `sums` is scratch memory, as long as a partial result. */
const MERGE_PARAMETERS = {
  sequence: SEQUENCE,
  partials: ROWS,
  output: ROWS,
  ...numbers('heads'),
  ...addresses('sums'),
};

function mergeSegments(fn: KernelBuilder, args: Given<typeof MERGE_PARAMETERS>, spec: AttentionSpec): void {
  const layout = segmentLayout(fn.target, spec);
  const { firstSegment, endSegment } = segmentsOf(fn, args.sequence, spec);
  const forSums = (visit: (sums: Pointer, offset: Term<'i32'>) => void): void =>
    fn.for(0, layout.partial - SUMS_AT, fn.vectorBytes, (offset) => visit(fn.let(offsetBy(args.sums, offset)), offset));

  fn.for(0, args.heads, 1, (head) => {
    const own = fn.let(offsetBy(args.partials.address, head, layout.partial), 'own');
    const forPartials = (visit: (partial: Pointer, top: Floats) => void): void =>
      fn.forAny(firstSegment, endSegment, 1, (segment) => {
        const partial = fn.let(offsetBy(own, segment, args.partials.step), 'partial');
        visit(partial, f32x.splat(load('f32', partial)));
      });
    const largest = fn.let(constant('f32x', LOWEST_FLOAT), 'largest');
    forPartials((_partial, top) => fn.set(largest, f32x.larger(largest, top)));
    const total = fn.let(constant('f32x', 0), 'total');
    forSums((sums) => fn.store('f32', sums, constant('f32x', 0)));
    forPartials((partial, top) => {
      const shrink = fn.let(fallingExp(fn, f32x.sub(top, largest)), 'shrink');
      fn.set(total, f32x.fma(f32x.splat(load('f32', partial, TOTAL_AT)), shrink, total));
      forSums((sums, offset) => {
        const added = loadVector('f32', offsetBy(partial, offset), SUMS_AT);
        fn.store('f32', sums, f32x.fma(added, shrink, loadVector('f32', sums)));
      });
    });
    const output = fn.let(offsetBy(args.output.address, head, args.output.step), 'output');
    storeResult(fn, spec, output, total, (feature, count) => loadFloats(fn, 'f32', args.sums, feature, count));
  });
}

export const mergeSegmentsKernel = defineKernel('mergeSegments', () => MERGE_PARAMETERS, mergeSegments);
