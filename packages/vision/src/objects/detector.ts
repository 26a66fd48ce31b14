import { checkOptions, type OptionNames, unknownOptionNotes } from '@tensel/graph/internal';
import { invalidInput, invalidModel, quote } from '@tensel/ops/internal';
import type { Pixels, Size } from '@tensel/sampler';
import type { ByteSource, ModelSource, Note } from 'tensel';
import type { Box } from '../box.ts';
import { boxOf, mapBounds } from '../candidates.ts';
import { faceHeadOf } from '../faces/finder.ts';
import {
  checkProbability,
  JOB_OPTIONS,
  Job,
  type JobOptions,
  type Method,
  naming,
  readPictureModel,
  shareProgress,
  type TaskOptions,
} from '../job.ts';
import type { PictureSource } from '../picture.ts';
import { openJob, type PictureModel, refuseKind } from '../picture-model.ts';
import type { Evidence, ObjectHead } from './head.ts';
import { labelsIn, namerOf, readLabels } from './labels.ts';
import { asSsd } from './ssd.ts';
import { type Description, descriptionIn } from './ultralytics.ts';
import { asYolo } from './yolo.ts';

export interface ObjectDetectorOptions extends JobOptions {
  /** A YOLO or SSD model. */
  model: ModelSource;
  /** The names of the classes: a list, or a file of lines, JSON or YAML. Default: those in the model's metadata. */
  labels?: ByteSource | readonly string[];
}

export interface DetectOptions extends TaskOptions {
  /** Objects under this confidence are left out. Default: 0.25 for YOLO, 0.5 for SSD. */
  minConfidence?: number;
}

const OBJECT_DETECTOR_OPTIONS: OptionNames<ObjectDetectorOptions> = { model: true, labels: true, ...JOB_OPTIONS };
const DETECT: Method<DetectOptions> = { name: 'detect', options: { minConfidence: true, signal: true } };

export interface DetectedObject {
  /** The class's name, or its number if it has none. */
  label: string;
  confidence: number;
  box: Box;
}

export interface ObjectResult {
  /** The surest first. */
  objects: DetectedObject[];
}

const KIND = 'YOLO or SSD detector';
const USUAL_SIZE: Size = [640, 640];
const NO_LABELS: Note = {
  code: 'no-labels',
  message: 'the model does not name its classes and no labels were given, so each label is the number of a class',
};

export class ObjectDetector extends Job {
  readonly #model: PictureModel;
  readonly #head: ObjectHead;
  readonly #nameOf: (classId: number) => string;

  /** @internal */
  constructor(model: PictureModel, head: ObjectHead, nameOf: (classId: number) => string, notes: readonly Note[]) {
    super([model.model], notes);
    this.#model = model;
    this.#head = head;
    this.#nameOf = nameOf;
  }

  detect(picture: PictureSource, options: DetectOptions = {}): Promise<ObjectResult> {
    return this.perform(DETECT, picture, options, (pixels) => this.#detectIn(pixels, options));
  }

  async #detectIn(picture: Pixels, options: DetectOptions): Promise<ObjectResult> {
    const { signal, minConfidence = this.#head.minConfidence } = options;
    checkProbability('minConfidence', minConfidence);
    const { outputs, toPicture } = await this.#model.run(picture, this.#head.input, signal);
    const objects = this.#head.decode(outputs, minConfidence).map(({ classId, confidence, bounds }) => ({
      label: this.#nameOf(classId),
      confidence,
      box: boxOf(picture, mapBounds(bounds, toPicture)),
    }));
    // What lay in the letterbox's padding has no area left.
    return { objects: objects.filter(({ box: [[left, top], , [right, bottom]] }) => right > left && bottom > top) };
  }
}

/** Their tables look like a detector's, and mean something else. */
function refuseOtherTasks({ task = 'detect', isDetr }: Description): void {
  if (isDetr) invalidModel(`this is no ${KIND}, but an RT-DETR model`);
  if (task !== 'detect') invalidModel(`this is no ${KIND}, but a model for the task ${quote(task)}`);
}

function headOf(evidence: Evidence): ObjectHead {
  const { graph, size, probed } = evidence;
  if (faceHeadOf(graph, size, probed)) invalidModel(`this is no ${KIND}, but a model for finding faces`);
  const wanted = 'those give one table of decoded boxes and scores, or lists of boxes, classes and scores';
  return asSsd(evidence) ?? asYolo(evidence) ?? refuseKind(KIND, probed, wanted);
}

export async function createObjectDetector(options: ObjectDetectorOptions): Promise<ObjectDetector> {
  if (!options?.model) invalidInput('an object detector needs `model` in its options: a YOLO or SSD file');
  checkOptions(options);
  const optionsForFile = shareProgress(options);
  const [graph, given] = await Promise.all([
    readPictureModel(options.model, optionsForFile()),
    options.labels == null ? undefined : naming('list of labels', readLabels(options.labels, optionsForFile)),
  ]);
  const { metadata = {} } = graph.facts;
  const description = descriptionIn(metadata);
  refuseOtherTasks(description);
  const labels = given ?? (description.names ? { names: description.names } : labelsIn(metadata));
  return openJob(graph, description.size ?? USUAL_SIZE, options, async (model) => {
    const probed = await model.probe(KIND, options.signal);
    const head = headOf({ graph, size: model.size, probed, classCount: description.names?.length });
    const notes = unknownOptionNotes('createObjectDetector', options, OBJECT_DETECTOR_OPTIONS);
    return new ObjectDetector(model, head, namerOf(head, labels), labels ? notes : [...notes, NO_LABELS]);
  });
}
