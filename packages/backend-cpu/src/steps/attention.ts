import { type AttentionStep, denseView, type View, widthOf } from '@tensel/ir/internal';
import { type Address, shifted } from '../kernels/address.ts';
import { type AttentionSpec, type ROWS, roundUp, type SEQUENCE } from '../kernels/attention/common.ts';
import type * as Segments from '../kernels/attention/segments.ts';
import { attentionTilesKernel, BLOCK_KEYS, tileLayout } from '../kernels/attention/tiles.ts';
import type { Arguments } from '../kernels/parameters.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { CACHE_LINE, type Target } from '../vector/target.ts';
import { productCycles } from './multiplier.ts';
import { type Schedule, split } from './schedule.ts';

/** Queries that fill less of a tile go one by one. That pays for longer where heads share their keys. */
const LEAST_TILE_SHARE = { ownKeys: 3 / 8, sharedKeys: 3 / 4 };
/** Going one by one reads the keys for each query, so a wider tile than this is not worth more waiting. */
const WIDEST_SHARED = 16;
/** The queries of a call share the copying of each block of keys. The states of many more would not stay in cache. */
const MOST_CALL_QUERIES = 128;
const FEWEST_CALL_QUERIES = 64;
/** Where tiles are wide, so few queries would not repay the copying. */
const CALL_TILES = 8;
/** The threads need no more calls than this to share. */
const ENOUGH_CALLS = 32;

const [HEAD_AXIS, TOKEN_AXIS, KEY_AXIS] = [1, 2, 3];

/** A view's place in memory, with its strides in bytes. */
class Located {
  readonly #start: Address;
  readonly steps: readonly number[];

  constructor(schedule: Schedule, view: View) {
    const width = widthOf(view.storage.format);
    this.#start = schedule.addressOf(view);
    this.steps = view.strides.map((stride, axis) => (view.shape[axis] === 1 ? 0 : stride * width));
  }

  at(sequence: number): Address {
    return shifted(this.#start, sequence * this.steps[0]);
  }

  /** The rows along an axis, from this element on. */
  rows(axis: number, sequence: number, head: number, token: number): Arguments<typeof ROWS> {
    const { steps } = this;
    const bytes = sequence * steps[0] + head * steps[HEAD_AXIS] + token * steps[TOKEN_AXIS];
    return { address: shifted(this.#start, bytes), step: steps[axis] };
  }
}

interface Operands extends Record<'query' | 'key' | 'value' | 'bias' | 'output', Located> {
  readonly spec: AttentionSpec;
  /** How many heads share their keys. */
  readonly group: number;
  /** The most keys that a query sees. */
  readonly seen: number;
  sequenceAt(sequence: number, firstQuery: number): Arguments<typeof SEQUENCE>;
}

function specOf({ inputs, output, scale, softcap, reach, whenBlind }: AttentionStep): AttentionSpec {
  const [query, key, value, count, place, biasFormat] = inputs.map(({ storage }) => storage.format);
  const formats = { query, key, value, count, place, output: output.storage.format };
  const [size, valueSize] = [inputs[0].shape[3], output.shape[3]];
  return { size, valueSize, formats, biasFormat, scale, softcap, reach, whenBlind };
}

function operandsOf(schedule: Schedule, step: AttentionStep): Operands {
  // Without a bias, kernels ignore what they are given for it.
  const [query, key, value, counts, places, bias = query] = step.inputs.map((view) => new Located(schedule, view));
  const [, heads, queries] = step.output.shape;
  const [, keyHeads, capacity] = step.inputs[1].shape;
  return {
    ...{ query, key, value, bias },
    output: new Located(schedule, step.output),
    spec: specOf(step),
    group: heads / keyHeads,
    seen: Math.max(1, Math.min(capacity, step.reach[0] + step.reach[1] + 1)),
    sequenceAt: (sequence, firstQuery) => ({
      count: counts.at(sequence),
      place: places.at(sequence),
      capacity,
      queries,
      firstQuery,
    }),
  };
}

/** Parts of a thread's scratch memory, of these many bytes each. */
function scratchParts(schedule: Schedule, sizes: readonly number[]): Address[] {
  let end = 0;
  return sizes.map((bytes) => {
    const start = end;
    end += roundUp(bytes, CACHE_LINE);
    return shifted(schedule.scratch(end), start);
  });
}

/** Shares the numbers up to `count` among at most so many tasks. */
function inTasks(schedule: Schedule, count: number, pieces: number, scheduleOne: (index: number) => void): void {
  for (const span of split(count, pieces)) {
    schedule.task();
    for (let index = span.start; index < span.start + span.count; index++) scheduleOne(index);
  }
}

function scheduleTiles(schedule: Schedule, step: AttentionStep, operands: Operands): void {
  const { target } = schedule;
  const tile = target.productTile;
  const { query, key, value, bias, output, spec, group, seen } = operands;
  const [batch, heads, queries] = step.output.shape;
  const kernel = attentionTilesKernel({
    ...spec,
    isBiasByQuery: spec.biasFormat !== undefined && bias.steps[TOKEN_AXIS] !== 0,
  });
  const pieces = schedule.piecesFor(batch * heads * productCycles(target, seen, spec.size + spec.valueSize, queries));
  const wanted = Math.min(Math.min(pieces, ENOUGH_CALLS) / (batch * heads), Math.ceil(queries / FEWEST_CALL_QUERIES));
  const mostQueries = Math.max(MOST_CALL_QUERIES, CALL_TILES * tile.columns);
  const spans = split(queries, Math.max(wanted, queries / mostQueries), tile.columns);

  const layout = tileLayout(target, spec);
  const blockRows = Math.min(BLOCK_KEYS, step.inputs[1].shape[2]) + tile.rows;
  const mostRows = spans.reduce((most, { count }) => Math.max(most, count), 0);
  const [keys, values, scores, states] = scratchParts(schedule, [
    blockRows * layout.keyRow,
    blockRows * layout.valueRow,
    blockRows * layout.line,
    Math.ceil(mostRows / tile.columns) * layout.state,
  ]);
  inTasks(schedule, batch * heads * spans.length, pieces, (index) => {
    const { start, count } = spans[index % spans.length];
    const head = Math.floor(index / spans.length) % heads;
    const sequence = Math.floor(index / spans.length / heads);
    const keyHead = Math.floor(head / group);
    schedule.call(kernel, {
      sequence: operands.sequenceAt(sequence, start),
      query: query.rows(TOKEN_AXIS, sequence, head, start),
      key: key.rows(TOKEN_AXIS, sequence, keyHead, 0),
      value: value.rows(TOKEN_AXIS, sequence, keyHead, 0),
      bias: bias.rows(TOKEN_AXIS, sequence, head, start),
      output: output.rows(TOKEN_AXIS, sequence, head, start),
      rows: count,
      biasKeyStep: bias.steps[KEY_AXIS],
      keys,
      values,
      scores,
      states,
    });
  });
}

function scheduleSegments(
  schedule: Schedule,
  step: AttentionStep,
  operands: Operands,
  segments: typeof Segments,
): void {
  const { attentionSegmentsKernel, mergeSegmentsKernel, SEGMENT_KEYS, segmentLayout } = segments;
  const { target } = schedule;
  const { query, key, value, bias, output, spec, group, seen } = operands;
  const [batch, heads, queryCount] = step.output.shape;
  const [, keyHeads, capacity] = step.inputs[1].shape;
  const layout = segmentLayout(target, spec);
  const segmentBytes = heads * layout.partial;
  const queryBytes = Math.ceil(capacity / SEGMENT_KEYS) * segmentBytes;
  const allQueries = batch * queryCount;
  const length = (allQueries * queryBytes) / F32_BYTES;
  const partials = schedule.addressOf(denseView(schedule.temporary('f32', length), [length]));

  const kernel = attentionSegmentsKernel({
    ...spec,
    group,
    isBiasByKey: spec.biasFormat !== undefined && step.inputs[5].strides[KEY_AXIS] !== 0,
  });
  const [queries, scores] = scratchParts(schedule, [group * layout.queryRow, group * layout.scoreRow]);
  const groups = allQueries * keyHeads;
  const pieces = schedule.piecesFor(groups * productCycles(target, group, spec.size + spec.valueSize, seen));
  const shares = Math.min(Math.ceil(pieces / groups), Math.ceil(seen / SEGMENT_KEYS));
  // A task's calls are of one share as far as they can be, since a short cache leaves the later shares without work.
  inTasks(schedule, shares * groups, shares * Math.min(groups, pieces), (index) => {
    const keyHead = index % keyHeads;
    const queryIndex = Math.floor(index / keyHeads) % allQueries;
    const [sequence, row] = [Math.floor(queryIndex / queryCount), queryIndex % queryCount];
    const head = keyHead * group;
    schedule.call(kernel, {
      sequence: operands.sequenceAt(sequence, row),
      query: query.rows(HEAD_AXIS, sequence, head, row),
      key: key.rows(TOKEN_AXIS, sequence, keyHead, 0),
      value: value.rows(TOKEN_AXIS, sequence, keyHead, 0),
      bias: bias.rows(HEAD_AXIS, sequence, head, row),
      partials: { address: shifted(partials, queryIndex * queryBytes + head * layout.partial), step: segmentBytes },
      share: Math.floor(index / groups),
      shares,
      queries,
      scores,
    });
  });

  schedule.barrier();
  const merge = mergeSegmentsKernel(spec);
  const sums = schedule.scratch(layout.partial);
  inTasks(schedule, allQueries, schedule.piecesFor(length / target.lanes), (index) => {
    const [sequence, row] = [Math.floor(index / queryCount), index % queryCount];
    schedule.call(merge, {
      sequence: operands.sequenceAt(sequence, row),
      partials: { address: shifted(partials, index * queryBytes), step: segmentBytes },
      output: output.rows(HEAD_AXIS, sequence, 0, row),
      heads,
      sums,
    });
  });
}

export function goesByQuery({ inputs, output }: AttentionStep, { productTile }: Target): boolean {
  const share = output.shape[TOKEN_AXIS] / Math.min(productTile.columns, WIDEST_SHARED);
  const sharesKeys = output.shape[HEAD_AXIS] > inputs[1].shape[HEAD_AXIS];
  return share < (sharesKeys ? LEAST_TILE_SHARE.sharedKeys : LEAST_TILE_SHARE.ownKeys);
}

/** `segments` is for a step that `goesByQuery`. */
export function scheduleAttention(schedule: Schedule, step: AttentionStep, segments?: typeof Segments): void {
  const operands = operandsOf(schedule, step);
  if (segments && goesByQuery(step, schedule.target)) scheduleSegments(schedule, step, operands, segments);
  else scheduleTiles(schedule, step, operands);
}
