// Chooses an attention kernel, and how many groups share each query's keys.
import type { AttentionStep } from '@tensel/ir/internal';
import type { Kernel, StepDispatch } from '../kernel.ts';
import { beginAttention, type Division, groupCountOf, mergeSplits, partialsFor } from './common.ts';
import { SINGLE_BLOCK, singleQuadsFor, singleQueryCode } from './single.ts';
import { TILED_BLOCK, TILED_GROUP_SIZE, TILED_QUERIES, tiledCode, tiledQuadsFor } from './tiled.ts';

const MOST_SINGLE_QUERIES = 4;
const WANTED_GROUPS = 1024;
/** Up to this many blocks of keys take less time than the dispatch that would merge splits. */
const MOST_UNSPLIT_BLOCKS = 4;
const LEAST_BLOCKS_PER_SPLIT = 2;
const MOST_SPLITS = 32;

function splitsFor(groups: number, blocks: number): number {
  if (blocks <= MOST_UNSPLIT_BLOCKS) return 1;
  return Math.max(1, Math.floor(Math.min(MOST_SPLITS, blocks / LEAST_BLOCKS_PER_SPLIT, WANTED_GROUPS / groups + 0.5)));
}

/** An encoder has as many queries as keys, and keeps one kernel at every length, so that a short input compiles nothing. */
function takesTiles({ inputs: [query, key] }: AttentionStep): boolean {
  return query.shape[2] > MOST_SINGLE_QUERIES || query.shape[2] === key.shape[2];
}

export function attentionKernel(kernel: Kernel, step: AttentionStep): StepDispatch[] {
  const { queries, quads, block, groupSize, write } = takesTiles(step)
    ? {
        queries: TILED_QUERIES,
        quads: tiledQuadsFor(step),
        block: TILED_BLOCK,
        groupSize: TILED_GROUP_SIZE,
        write: tiledCode,
      }
    : {
        queries: 1,
        quads: singleQuadsFor(step),
        block: SINGLE_BLOCK,
        groupSize: kernel.groupSize,
        write: singleQueryCode,
      };
  const mostKeys = Math.min(step.inputs[1].shape[2], step.reach[0] + step.reach[1] + queries);
  const splits = splitsFor(groupCountOf(step, { queries, quads, splits: 1 }), Math.ceil(mostKeys / block));
  const division: Division = { queries, quads, splits };
  const partials = splits > 1 ? partialsFor(step, splits) : undefined;
  const body = beginAttention(kernel, step, division, partials) + write(kernel, step, division);
  const attending = kernel.forEachGroup(groupCountOf(step, division), body, groupSize);
  return partials ? [attending, mergeSplits(kernel.sibling(), step, partials, splits)] : [attending];
}
