import { byteLengthOf, type Weight } from '@tensel/ir/internal';

/** V8 starts a full collection when array buffers have grown by this much since the last one. */
const COLLECTION_BYTES = 2 ** 26;

/** Once the backend holds most weights, the few others should not keep the whole file in memory. */
export function letFileGo(weights: readonly Weight[]): void {
  const takenBytes = weights.reduce((sum, weight) => sum + (weight.isTakenOver ? byteLengthOf(weight) : 0), 0);
  if (takenBytes === 0) return;
  for (const weight of weights) weight.unpin();
  // Later runs allocate too little to bring a collection about, so a large file would stay for good. This array takes
  // addresses but hardly any memory. Without a use, bundlers would drop it.
  if (takenBytes >= COLLECTION_BYTES) Atomics.load(new Uint8Array(COLLECTION_BYTES), 0);
}
