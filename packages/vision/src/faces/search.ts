// A face model sees a picture at a few hundred pixels. Smaller faces are found in tiles, at one closer scale after another.
import type { PictureToTensorOptions, Pixels, Rectangle, Size } from '@tensel/sampler';
import { areaOf, type Bounds, mapBounds, sharedArea, suppressRepeats } from '../candidates.ts';
import { pace } from '../pace.ts';
import type { PictureModel } from '../picture-model.ts';
import { tilesOf } from '../tiles.ts';
import { type FaceCandidate, type FaceHead, isSameFace } from './head.ts';

export interface Search {
  minConfidence: number;
  minSize: number | undefined;
  signal: AbortSignal | undefined;
}

export interface Scale {
  crops: Rectangle[];
  /** The scale before finds larger faces. What only this one takes for such a face is an ear or a collar. */
  largestFace: number;
}

/** Unless it is asked for, no search is for faces under this many pixels, or under this share of the longer side. */
const USUAL_MIN_SIZE = 20;
const USUAL_MIN_SHARE = 1 / 64;
/** These bound the work whatever is asked for. */
const LEAST_MIN_SIZE = 8;
const LEAST_MIN_SHARE = 1 / 256;
/** The most by which one scale is closer than the one before. */
const MOST_ZOOM = 2.5;
/** A zoom under this would find next to nothing new. */
const LEAST_ZOOM = 1.35;

function minSizeFor(longerSide: number, { searchesUnasked }: FaceHead, asked: number | undefined): number {
  if (asked !== undefined) return Math.max(asked, LEAST_MIN_SIZE, LEAST_MIN_SHARE * longerSide);
  return searchesUnasked ? Math.max(USUAL_MIN_SIZE, USUAL_MIN_SHARE * longerSide) : longerSide;
}

/** Tiles overlap so far that a face which the scale before may miss lies whole in one of them. */
export function closerScales(size: Size, smallestFace: number, minSize: number): Scale[] {
  const longerSide = Math.max(...size);
  const zoom = (longerSide * smallestFace) / minSize;
  const count = zoom < LEAST_ZOOM ? 0 : Math.ceil(Math.log(zoom) / Math.log(MOST_ZOOM));
  const sideAt = (scale: number): number => Math.ceil(longerSide / zoom ** (scale / count));
  return Array.from({ length: count }, (_, before) => {
    const missed = smallestFace * sideAt(before);
    const tiles = tilesOf(size, { side: sideAt(before + 1), margin: Math.ceil(0.55 * missed), multiple: 1 });
    return { crops: tiles.map(({ outer }) => outer), largestFace: 1.5 * missed };
  });
}

/** Whether a box reaches past a side of the crop that is not the picture's own. */
function isCut([left, top, right, bottom]: Bounds, { x, y, width, height }: Rectangle, picture: Pixels): boolean {
  const isCutAlong = (from: number, to: number, start: number, end: number, size: number): boolean =>
    (start > 0 && from < start) || (end < size && to > end);
  return isCutAlong(left, right, x, x + width, picture.width) || isCutAlong(top, bottom, y, y + height, picture.height);
}

/** From close by, a model may take a part of a face for a face. */
function isRepeat(a: FaceCandidate, b: FaceCandidate): boolean {
  return isSameFace(a, b) || sharedArea(a.bounds, b.bounds) > 0.7 * Math.min(areaOf(a.bounds), areaOf(b.bounds));
}

/** The picture with as much again around it. */
function fromAfar({ width, height }: Pixels): PictureToTensorOptions {
  return { crop: { x: -width / 2, y: -height / 2, width: 2 * width, height: 2 * height }, outside: 'pad' };
}

/** The faces in pixels of the picture, the surest first. */
export async function searchFaces(
  model: PictureModel,
  head: FaceHead,
  picture: Pixels,
  { minConfidence, minSize, signal }: Search,
): Promise<FaceCandidate[]> {
  const look = async (view: PictureToTensorOptions): Promise<FaceCandidate[]> => {
    await pace(signal);
    const { outputs, toPicture } = await model.run(picture, { ...head.input, ...view }, signal);
    return head.decode(outputs, minConfidence).map(({ confidence, bounds, keypoints }) => ({
      confidence,
      bounds: mapBounds(bounds, toPicture),
      keypoints: keypoints.map(toPicture),
    }));
  };
  const found = await look({});
  // A face that fills the picture is too large for a model that is made for groups.
  if (found.length === 0 && head.searchesUnasked) found.push(...(await look(fromAfar(picture))));

  const size: Size = [picture.width, picture.height];
  const scales = closerScales(size, head.smallestFace, minSizeFor(Math.max(...size), head, minSize));
  for (const { crops, largestFace } of scales) {
    for (const crop of crops) {
      const faces = await look({ crop });
      found.push(...faces.filter(({ bounds }) => areaOf(bounds) <= largestFace ** 2 && !isCut(bounds, crop, picture)));
    }
  }
  return scales.length > 0 ? suppressRepeats(found, isRepeat) : found;
}
