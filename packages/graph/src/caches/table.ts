// All that only a decoder needs. It is imported on demand.

import type { Implementation } from '../operators/operator.ts';
import { copyCache } from './copy.ts';
import { evaluateOnce } from './evaluate.ts';
import { cachePrefixes } from './prefix.ts';
import { reserveCaches } from './reserve.ts';
import { stackCaches, unstackCaches } from './stacked.ts';

export { pinCaches } from './pin.ts';
export { keepCachesWide } from './wide-caches.ts';

export const cacheOperators = {
  copyCache: { staticInputs: [2], lower: copyCache },
  evaluateOnce: { control: evaluateOnce, isBookkeeping: true },
  reserveCaches: { control: reserveCaches, isBookkeeping: true, createsBuffers: true },
  cachePrefixes: { control: cachePrefixes, isBookkeeping: true, createsBuffers: true },
  unstackCaches: { control: unstackCaches, isBookkeeping: true },
  stackCaches: { control: stackCaches, isBookkeeping: true, createsBuffers: true },
} satisfies Record<string, Implementation<never>>;
