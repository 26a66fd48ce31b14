import { byteLengthOf, type Weight } from '@tensel/ir/internal';
import { askForCollection, COLLECTION_BYTES } from './collection.ts';

/** Once the backend holds most weights, the few others should not keep the whole file in memory. */
export function letFileGo(weights: readonly Weight[]): void {
  const takenBytes = weights.reduce((sum, weight) => sum + (weight.isTakenOver ? byteLengthOf(weight) : 0), 0);
  if (takenBytes === 0) return;
  for (const weight of weights) weight.unpin();
  // Later runs allocate too little to bring a collection about, so a large file would stay for good.
  if (takenBytes >= COLLECTION_BYTES) askForCollection();
}
