// What only quantised models, decoders and a few others need. It is imported on demand, so that a page does not load it for the others.
import { pow } from '../lanes/power.ts';
import { cos, sin } from '../lanes/trigonometric.ts';

export * from '../kernels/attention/segments.ts';
export { scheduleAppend } from './append.ts';
export { blockFactor, scheduleBlockGather } from './blocks.ts';
export { byteFactors } from './byte-factors.ts';
export { packCentred } from './centred-taps.ts';
export { scheduleForest } from './forest.ts';
export { isPlane, schedulePlane } from './plane.ts';
export { scheduleScatter } from './scatter.ts';
export { hasSmallGroups, scheduleSmallGroups } from './small-groups.ts';
export { scheduleTiedGather, tiedMatrix } from './tied-table.ts';
export { scheduleTopK } from './top-k.ts';

export const routines = { pow, sin, cos };
