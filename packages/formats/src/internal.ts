// For Tensel's own packages, whose bundles are smaller with these parts alone. Nothing here is promised to stay.
export { narrowSingles, nearestHalf, widenHalves } from './half.ts';
export { createTexelReader, type TexelReader } from './texel.ts';
