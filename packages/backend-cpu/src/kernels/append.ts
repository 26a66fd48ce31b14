// A copy of `[heads, tokens, size]` into a cache, at a place that is read as it runs.
import type { Format } from '@tensel/ir/internal';
import { loadInteger } from '../lanes/memory.ts';
import { i32, max, min } from '../vector/operations.ts';
import { defineKernel } from './kernel.ts';
import { forEachLanes, type LoopSpec, loopParameters } from './loops.ts';
import { addresses, numbers } from './parameters.ts';

const TOKEN_AXIS = 1;

export const appendKernel = defineKernel(
  'append',
  ({ loops }: { loops: LoopSpec; placeFormat: Format }) =>
    loopParameters(loops, { ...addresses('place'), ...numbers('capacity') }),
  (fn, args, { loops, placeFormat }) => {
    const { place, capacity } = args.own;
    const count = args.sizes[TOKEN_AXIS];
    const [cache, tokens] = args.views;
    // Further out nothing is copied either, and within these bounds nothing overflows.
    const given = fn.let(loadInteger(placeFormat, place), 'given');
    const start = fn.let(min(fn.let(max(given, i32.sub(0, count))), capacity), 'start');
    const first = fn.let(max(i32.sub(0, start), 0), 'first');
    const end = fn.let(min(i32.sub(capacity, start), count), 'end');
    fn.if(i32.less(first, end), () => {
      fn.advance(cache.address, i32.mul(i32.add(start, first), cache.strides[TOKEN_AXIS]));
      fn.advance(tokens.address, i32.mul(first, tokens.strides[TOKEN_AXIS]));
      fn.set(count, i32.sub(end, first));
      forEachLanes(fn, args, loops, ([output, input]) => output.store(input.load()));
    });
  },
);
