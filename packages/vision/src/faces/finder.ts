import type { Graph } from '@tensel/graph';
import { checkOptions, type OptionNames, unknownOptionNotes } from '@tensel/graph/internal';
import { invalidInput } from '@tensel/ops/internal';
import type { Pixels, Size } from '@tensel/sampler';
import type { ModelSource, Note } from 'tensel';
import { locateMediaPipeModel } from '#host';
import type { Box } from '../box.ts';
import { boxOf } from '../candidates.ts';
import {
  checkProbability,
  JOB_OPTIONS,
  Job,
  type JobOptions,
  type Method,
  readPictureModel,
  type TaskOptions,
} from '../job.ts';
import type { PictureSource } from '../picture.ts';
import { type Output, openJob, type PictureModel, refuseKind } from '../picture-model.ts';
import { asBlazeFace } from './blazeface.ts';
import type { FaceCandidate, FaceHead } from './head.ts';
import { searchFaces } from './search.ts';
import { asUltraFace } from './ultraface.ts';

export interface FaceFinderOptions extends JobOptions {
  /** A BlazeFace or UltraFace model. Default: `face_detection_full_range.tflite` from `@mediapipe/face_detection`. */
  model?: ModelSource;
}

export interface FindOptions extends TaskOptions {
  /** Faces under this confidence are left out. Default: what the model's makers use, which is 0.6 for the default model. */
  minConfidence?: number;
  /**
   * The width in pixels of the smallest face to search for. Small ones take many runs of the model, so for video give
   * a twelfth of the frame's longer side or more, which takes one or two. Default: a 64th of that side, and at least 20.
   */
  minSize?: number;
}

const FACE_FINDER_OPTIONS: OptionNames<FaceFinderOptions> = { model: true, ...JOB_OPTIONS };
const FIND: Method<FindOptions> = { name: 'find', options: { minConfidence: true, minSize: true, signal: true } };

export interface Face {
  confidence: number;
  box: Box;
  /** In pixels, and possibly outside the picture. Right and left are the person's own. UltraFace gives none. */
  keypoints?: Record<'rightEye' | 'leftEye' | 'nose' | 'mouth' | 'rightEar' | 'leftEar', [x: number, y: number]>;
}

export interface FaceResult {
  /** The surest first. */
  faces: Face[];
}

const KIND = 'UltraFace model, nor a BlazeFace one';
const USUAL_SIZE: Size = [320, 240];

function faceOf(picture: Pixels, { confidence, bounds, keypoints }: FaceCandidate): Face {
  const face = { confidence, box: boxOf(picture, bounds) };
  if (keypoints.length === 0) return face;
  const [rightEye, leftEye, nose, mouth, rightEar, leftEar] = keypoints.map(([x, y]): [number, number] => [
    Math.round(10 * x) / 10,
    Math.round(10 * y) / 10,
  ]);
  return { ...face, keypoints: { rightEye, leftEye, nose, mouth, rightEar, leftEar } };
}

export class FaceFinder extends Job {
  readonly #model: PictureModel;
  readonly #head: FaceHead;

  /** @internal */
  constructor(model: PictureModel, head: FaceHead, notes: readonly Note[]) {
    super([model.model], notes);
    this.#model = model;
    this.#head = head;
  }

  find(picture: PictureSource, options: FindOptions = {}): Promise<FaceResult> {
    return this.perform(FIND, picture, options, (pixels) => this.#findIn(pixels, options));
  }

  async #findIn(picture: Pixels, options: FindOptions): Promise<FaceResult> {
    const { signal, minSize, minConfidence = this.#head.minConfidence } = options;
    checkProbability('minConfidence', minConfidence);
    if (minSize !== undefined && !(minSize > 0)) invalidInput(`minSize is a number of pixels above 0, not ${minSize}`);
    const found = await searchFaces(this.#model, this.#head, picture, { minConfidence, minSize, signal });
    return { faces: found.map((face) => faceOf(picture, face)) };
  }
}

export function faceHeadOf(graph: Graph, size: Size, probed: readonly Output[]): FaceHead | undefined {
  return asBlazeFace(size, probed) ?? asUltraFace(graph, size, probed);
}

export async function createFaceFinder(options: FaceFinderOptions = {}): Promise<FaceFinder> {
  checkOptions(options);
  const source = options.model ?? locateMediaPipeModel('face_detection', 'face_detection_full_range.tflite');
  const graph = await readPictureModel(source, options);
  return openJob(graph, USUAL_SIZE, options, async (model) => {
    const probed = await model.probe(KIND, options.signal);
    const head =
      faceHeadOf(graph, model.size, probed) ?? refuseKind(KIND, probed, 'those give a score and a box for each anchor');
    return new FaceFinder(model, head, unknownOptionNotes('createFaceFinder', options, FACE_FINDER_OPTIONS));
  });
}
