import type { Graph } from '@tensel/graph';
import type { PictureToTensorOptions, Size } from '@tensel/sampler';
import { type Bounds, type Candidate, intersectionOverUnion, suppressRepeats } from '../candidates.ts';
import type { Output } from '../picture-model.ts';

export interface ObjectCandidate extends Candidate {
  /** As the model numbers its classes. */
  classId: number;
}

/** What tells one kind of detector from another. */
export interface Evidence {
  graph: Graph;
  size: Size;
  /** The outputs for a grey picture. */
  probed: readonly Output[];
  /** If the file names them. Labels that the user gives may be wrong, and so decide nothing. */
  classCount: number | undefined;
}

/** The conventions of one kind of detector. */
export interface ObjectHead {
  input: PictureToTensorOptions;
  minConfidence: number;
  /** Without the background. A model that lists its objects does not tell. */
  classCount?: number;
  /** For an SSD, whose lists of labels may start with the background: the number of the first class after it. */
  firstClass?: 0 | 1;
  /** One candidate for each object, in shares of the input, the surest first. */
  decode(outputs: readonly Output[], minConfidence: number): ObjectCandidate[];
}

/** Ultralytics' limit, which also bounds the work of suppression. */
const MOST_OBJECTS = 300;

/** No box in pixels lies within this of the corner, and no box in shares reaches past it. */
const LARGEST_SHARE = 3;

/** Exporters give boxes in pixels of the input or in shares of it, and do not say which. The first box, the surest, tells. */
export function inShares(candidates: ObjectCandidate[], [width, height]: Size): ObjectCandidate[] {
  if (!candidates[0]?.bounds.some((side) => side > LARGEST_SHARE)) return candidates;
  return candidates.map(({ bounds: [left, top, right, bottom], ...rest }) => {
    const bounds: Bounds = [left / width, top / height, right / width, bottom / height];
    return { ...rest, bounds };
  });
}

/** Quantisation may leave a probability a little outside its range. */
export const isProbability = (value: number): boolean => value >= -0.05 && value <= 1.05;

/** Boxes of different classes may overlap: a rider does not suppress the horse. */
export function suppressByClass(candidates: readonly ObjectCandidate[], mostOverlap: number): ObjectCandidate[] {
  const isRepeat = (a: ObjectCandidate, b: ObjectCandidate): boolean =>
    a.classId === b.classId && intersectionOverUnion(a.bounds, b.bounds) > mostOverlap;
  return suppressRepeats(candidates, isRepeat, MOST_OBJECTS);
}
