export { type Fract, flooredMod, fmod, fract, type Remquo, remainder, remquo } from './modulo.ts';
export type { Precision } from './precision.ts';
