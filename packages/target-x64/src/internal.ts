// For Tensel's own packages. Nothing here is promised to stay.
export type { Level } from './levels.ts';
export { availableLevels, createX64Target } from './target.ts';
