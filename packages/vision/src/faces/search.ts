// A face model sees a picture at a few hundred pixels. Smaller faces are found in tiles, at one closer scale after another.
import type { Pixels, Rectangle, Size } from '@tensel/sampler';
import { areaOf, type Bounds, mapBounds, sharedArea, suppressRepeats } from '../candidates.ts';
import { pace } from '../pace.ts';
import type { PictureModel } from '../picture-model.ts';
import { spansOf } from '../tiles.ts';
import { type FaceCandidate, type FaceHead, isSameFace } from './head.ts';

export interface Search {
  minConfidence: number;
  minSize: number | undefined;
  signal: AbortSignal | undefined;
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
const LEAST_ZOOM = 1.1;

function minSizeFor(longerSide: number, { searchesTiles }: FaceHead, asked: number | undefined): number {
  if (asked !== undefined) return Math.max(asked, LEAST_MIN_SIZE, LEAST_MIN_SHARE * longerSide);
  return searchesTiles ? Math.max(USUAL_MIN_SIZE, USUAL_MIN_SHARE * longerSide) : longerSide;
}

/** The whole picture, and then tiles. These overlap so far that a face which the scale before may miss lies whole in one. */
export function cropsOf([width, height]: Size, smallestFace: number, minSize: number): Rectangle[] {
  const longerSide = Math.max(width, height);
  const zoom = (longerSide * smallestFace) / minSize;
  const scales = zoom < LEAST_ZOOM ? 0 : Math.ceil(Math.log(zoom) / Math.log(MOST_ZOOM));
  const sideAt = (scale: number): number => longerSide / zoom ** (scale / scales);
  const crops = [{ x: 0, y: 0, width, height }];
  for (let scale = 1; scale <= scales; scale++) {
    const margin = Math.ceil(0.6 * smallestFace * sideAt(scale - 1));
    const tiling = { side: Math.ceil(sideAt(scale)), margin, multiple: 1 };
    for (const down of spansOf(height, tiling)) {
      for (const across of spansOf(width, tiling)) {
        crops.push({ x: across.start, y: down.start, width: across.length, height: down.length });
      }
    }
  }
  return crops;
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

/** The faces in pixels of the picture, the surest first. */
export async function searchFaces(
  model: PictureModel,
  head: FaceHead,
  picture: Pixels,
  { minConfidence, minSize, signal }: Search,
): Promise<FaceCandidate[]> {
  const { width, height } = picture;
  const crops = cropsOf([width, height], head.smallestFace, minSizeFor(Math.max(width, height), head, minSize));
  const found: FaceCandidate[] = [];
  for (const crop of crops) {
    await pace(signal);
    const { outputs, toPicture } = await model.run(picture, { ...head.input, crop }, signal);
    for (const face of head.decode(outputs, minConfidence)) {
      const bounds = mapBounds(face.bounds, toPicture);
      if (!isCut(bounds, crop, picture)) found.push({ ...face, bounds, keypoints: face.keypoints.map(toPicture) });
    }
  }
  return crops.length > 1 ? suppressRepeats(found, isRepeat) : found;
}
