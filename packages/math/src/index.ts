export { type Comparison, compare } from './compare.ts';
export {
  compareLanes,
  flooredModLanes,
  fmodLanes,
  fractLanes,
  type Lanes,
  remainderLanes,
  remquoLanes,
} from './lanes.ts';
export { type Fract, flooredMod, fmod, fract, type Remquo, remainder, remquo } from './modulo.ts';
export type { Precision } from './precision.ts';
