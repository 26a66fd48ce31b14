import { boolean, choice, type Fields, integer, list, number, numbers, omissible, optional } from '../../attributes.ts';
import { signature } from '../../operator.ts';

const priorRules = {
  /** The width and height of each box around a cell, in pixels. */
  boxes: list(numbers),
  variances: numbers,
  /** Width, then height. A 0 takes that of the second input. */
  imageSize: numbers,
  /** Across, then down. A 0 spreads the cells over the image. */
  steps: numbers,
  offset: number,
  clip: omissible(boolean),
};
export type Priors = Fields<typeof priorRules>;

const choosingRules = {
  classes: integer,
  limit: number,
  maxOverlap: number,
  minScore: number,
};
export type Choosing = Fields<typeof choosingRules>;

const anchoringRules = {
  ...choosingRules,
  classesPerBox: integer,
  /** With this, each class is suppressed on its own, and has so many boxes at most. */
  limitPerClass: optional(integer),
  /** What divides the offsets. */
  scales: numbers,
};
export type Anchoring = Fields<typeof anchoringRules>;

const croppingRules = {
  filter: choice('linear', 'nearest'),
  /** The value outside the image. */
  extrapolation: number,
};
export type Cropping = Fields<typeof croppingRules>;

const floats = (count: number) => (): 'float32'[] => new Array(count).fill('float32');

export const detectionSignatures = {
  /** Inputs: a feature map and the image. Result: `[1, 2, 4 * boxes, 1]`, the corners and then their variances. */
  priorBoxes: signature({ required: 1, attributes: priorRules, dtypes: floats(1) }),
  /**
   * SSD's suppression within each class but the first. Inputs: offsets, scores and prior boxes; for RefineDet, also
   * objectness and earlier offsets. Result: `[1, 1, found, 6]`, rows of class, score, left, top, right and bottom.
   */
  detectByClass: signature({
    required: 3,
    attributes: { ...choosingRules, minObjectness: omissible(number) },
    dtypes: floats(1),
  }),
  /**
   * Suppression by each anchor's best score. Inputs: offsets `[1, anchors, 4]`, scores `[1, anchors, classes]`, and
   * anchors as y, x, height, width. Results, padded with zeros: boxes, classes, scores, and how many there are.
   */
  detectByAnchor: signature({ required: 3, attributes: anchoringRules, dtypes: floats(4) }),
  /** Inputs: images with channels last, boxes as y1, x1, y2, x2 from 0 to 1, each one's image, and the crops' size. */
  cropAndResize: signature({ required: 4, attributes: croppingRules, dtypes: floats(1) }),
};
