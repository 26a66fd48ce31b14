import type { PictureToTensorOptions, Point } from '@tensel/sampler';
import { type Candidate, intersectionOverUnion } from '../candidates.ts';
import type { Output } from '../picture-model.ts';

export interface FaceCandidate extends Candidate {
  keypoints: Point[];
}

/** The conventions of one kind of face model. */
export interface FaceHead {
  input: PictureToTensorOptions;
  minConfidence: number;
  /** The smallest face that one run finds dependably, as a share of the input's longer side. */
  smallestFace: number;
  /** Whether to search for faces that are too small or too large for one run, without being asked. */
  searchesUnasked: boolean;
  /** One candidate for each face, in shares of the input. */
  decode(outputs: readonly Output[], minConfidence: number): FaceCandidate[];
}

/** UltraFace and MediaPipe agree on this threshold. */
export function isSameFace(a: Candidate, b: Candidate): boolean {
  return intersectionOverUnion(a.bounds, b.bounds) > 0.3;
}

/** The place of the output that has a row of so many columns for each anchor, or -1. */
export function indexOfRows(outputs: readonly Output[], rows: number, columns: number): number {
  return outputs.findIndex(({ shape, data }) => shape.at(-1) === columns && data.length === rows * columns);
}
