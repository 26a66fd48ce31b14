// Faces and the cut-out, for one frame at a time.
import type { RgbaPixels } from '@tensel/sampler';
import { createBackgroundRemover, createFaceFinder, decodePicture, type Face } from '@tensel/vision';
import { transfer } from 'comlink';
import { PEOPLE_MODELS } from '../model-files.ts';
import { kept } from './kept.ts';
import { type BackendChoice, type Measured, measure, type Report } from './task.ts';

export interface PeopleRequest {
  frame: ImageBitmap;
  backend: BackendChoice;
  /** A frame of video is searched only for faces that one run of the model finds. */
  isVideo: boolean;
  wantsFaces: boolean;
  wantsCutout: boolean;
}

export interface People {
  faces?: Measured & { found: Face[] };
  cutout?: Measured & { pixels: RgbaPixels };
}

/** Of the frame's longer side. */
const SMALLEST_FACE_IN_ONE_RUN = 1 / 12;

const finderOn = kept((options) => createFaceFinder({ ...options, model: PEOPLE_MODELS.faces }));
const removerOn = kept((options) => createBackgroundRemover({ ...options, model: PEOPLE_MODELS.cutout }));

export async function preparePeople(backend: BackendChoice, report: Report): Promise<void> {
  await finderOn(backend, report);
  await removerOn(backend, report);
}

export async function findPeople(request: PeopleRequest, signal: AbortSignal): Promise<People> {
  const { frame, backend, isVideo, wantsFaces, wantsCutout } = request;
  const pixels = await decodePicture(frame).finally(() => frame.close());
  const people: People = {};
  if (wantsFaces) {
    const finder = await finderOn(backend);
    const minSize = isVideo ? SMALLEST_FACE_IN_ONE_RUN * Math.max(pixels.width, pixels.height) : undefined;
    const [{ faces }, measured] = await measure(finder, () => finder.find(pixels, { minSize, signal }));
    people.faces = { ...measured, found: faces };
  }
  if (wantsCutout) {
    const remover = await removerOn(backend);
    const [cutout, measured] = await measure(remover, () => remover.remove(pixels, { signal }));
    people.cutout = { ...measured, pixels: cutout };
  }
  return transfer(people, people.cutout ? [people.cutout.pixels.data.buffer] : []);
}
