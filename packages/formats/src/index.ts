export { fromHalf, fromHalves, toHalf, toHalves } from './half.ts';
export { type Rounding, roundToInteger } from './rounding.ts';
