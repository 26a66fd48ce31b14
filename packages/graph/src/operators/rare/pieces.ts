// How an operator on the host cuts its work into pieces, between which it yields.
import type { Work } from '@tensel/ir/internal';

/** In elements touched. It takes a millisecond at most, and far longer than a yield. */
export const PIECE_COST = 2 ** 14;
let spent = 0;

/** Counts work, and says when there has been enough to yield. Small tasks add up, as the matrices of a batch do. */
export function endsPiece(cost: number): boolean {
  spent += cost;
  if (spent < PIECE_COST) return false;
  spent = 0;
  return true;
}

/** Visits the indices below `count`, a range at a time. Each has this `cost`. */
export function* inPieces(count: number, visit: (start: number, end: number) => void, cost = 1): Work {
  const length = Math.ceil(PIECE_COST / Math.max(cost, 1));
  for (let start = 0; start < count; start += length) {
    const end = Math.min(start + length, count);
    visit(start, end);
    if (endsPiece((end - start) * cost)) yield;
  }
}
