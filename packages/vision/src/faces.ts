// Finds faces with UltraFace, in any of its sizes and exports.
import { checkOptions, Graph, type OptionNames, prune, unknownOptionNotes } from '@tensel/graph/internal';
import { formatShape, invalidInput, invalidModel } from '@tensel/ops/internal';
import type { Pixels, Size } from '@tensel/sampler';
import type { Model, ModelSource, Note, Tensor } from 'tensel';
import { type Box, boxWithin } from './box.ts';
import {
  checkProbability,
  JOB_OPTIONS,
  Job,
  type JobOptions,
  loadAll,
  type Method,
  readPictureModel,
  type TaskOptions,
} from './job.ts';
import type { PictureSource } from './picture.ts';

export interface FaceFinderOptions extends JobOptions {
  /** An UltraFace model, as ONNX or MNN. */
  model: ModelSource;
}

export interface FindOptions extends TaskOptions {
  /** Faces under this confidence are left out. Default 0.7. */
  minConfidence?: number;
}

const FACE_FINDER_OPTIONS: OptionNames<FaceFinderOptions> = { model: true, ...JOB_OPTIONS };
const FIND: Method<FindOptions> = { name: 'find', options: { minConfidence: true, signal: true } };

export interface Face {
  confidence: number;
  box: Box;
}

export interface FaceResult {
  /** The surest first. */
  faces: Face[];
}

/** As shares of the picture. */
type Bounds = [left: number, top: number, right: number, bottom: number];
type Prior = [x: number, y: number, width: number, height: number];

interface Candidate {
  confidence: number;
  bounds: Bounds;
}

const GRIDS = [
  { stride: 8, sizes: [10, 16, 24] },
  { stride: 16, sizes: [32, 48] },
  { stride: 32, sizes: [64, 96] },
  { stride: 64, sizes: [128, 192, 256] },
];
const USUAL_SIZE: Size = [320, 240];
/** Boxes whose intersection over union passes this show one face. */
const SAME_FACE = 0.3;

function priorsFor([width, height]: Size): Prior[] {
  return GRIDS.flatMap(({ stride, sizes }) => {
    const [columns, rows] = [Math.ceil(width / stride), Math.ceil(height / stride)];
    return Array.from({ length: rows * columns * sizes.length }, (_, index): Prior => {
      const cell = Math.floor(index / sizes.length);
      const size = sizes[index % sizes.length];
      const [x, y] = [((cell % columns) + 0.5) / columns, (Math.floor(cell / columns) + 0.5) / rows];
      return [x, y, Math.min(1, size / width), Math.min(1, size / height)];
    });
  });
}

function decodeBounds([x, y, width, height]: Prior, [a, b, c, d]: readonly number[]): Bounds {
  const [centreX, centreY] = [x + 0.1 * a * width, y + 0.1 * b * height];
  const [halfWidth, halfHeight] = [(width * Math.exp(0.2 * c)) / 2, (height * Math.exp(0.2 * d)) / 2];
  return [centreX - halfWidth, centreY - halfHeight, centreX + halfWidth, centreY + halfHeight];
}

function overlap(a: Bounds, b: Bounds): number {
  const area = ([left, top, right, bottom]: Bounds): number => Math.max(0, right - left) * Math.max(0, bottom - top);
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared / (area(a) + area(b) - shared);
}

function suppressRepeats(candidates: readonly Candidate[]): Candidate[] {
  const kept: Candidate[] = [];
  for (const candidate of candidates.toSorted((a, b) => b.confidence - a.confidence)) {
    if (!kept.some(({ bounds }) => overlap(bounds, candidate.bounds) > SAME_FACE)) kept.push(candidate);
  }
  return kept;
}

/** Some exports decode their boxes themselves, which takes an exponential. These are the outputs that pass one. */
function decodedOutputs({ inputs, outputs, nodes }: Graph): string[] {
  return outputs
    .filter((port) => prune(new Graph(inputs, [port], nodes)).nodes.some((node) => node.operator === 'exp'))
    .map(({ name }) => name);
}

export class FaceFinder extends Job {
  readonly #model: Model;
  readonly #decodedOutputs: readonly string[];
  readonly #size: Size;
  readonly #priors: readonly Prior[];

  constructor(model: Model, decoded: readonly string[], notes: readonly Note[]) {
    super([model], notes);
    this.#model = model;
    this.#decodedOutputs = decoded;
    const [, , height, width] = model.inputs[0].shape ?? [];
    this.#size = width && height ? [width, height] : USUAL_SIZE;
    this.#priors = priorsFor(this.#size);
  }

  find(picture: PictureSource, options: FindOptions = {}): Promise<FaceResult> {
    return this.perform(FIND, picture, options, (pixels) => this.#findIn(pixels, options));
  }

  async #findIn(picture: Pixels, { signal, minConfidence = 0.7 }: FindOptions): Promise<FaceResult> {
    checkProbability('minConfidence', minConfidence);
    const input = { picture, size: this.#size, mean: 127, scale: 1 / 128, background: 255 };
    const outputs = await this.#model.run({ [this.#model.inputs[0].name]: input }, { signal });
    const faces = suppressRepeats(this.#candidatesIn(outputs, minConfidence)).map(({ confidence, bounds }) => {
      const [left, top, right, bottom] = bounds.map(
        (share, side) => share * (side % 2 ? picture.height : picture.width),
      );
      const box = boxWithin(picture, [
        [left, top],
        [right, top],
        [right, bottom],
        [left, bottom],
      ]);
      return { confidence, box };
    });
    return { faces };
  }

  #candidatesIn(outputs: Record<string, Tensor>, minConfidence: number): Candidate[] {
    const count = this.#priors.length;
    const entries = Object.entries(outputs);
    const outputOf = (columns: number): [string, Tensor] =>
      entries.find(([, { shape, data }]) => shape.at(-1) === columns && data.length === count * columns) ??
      invalidModel(
        `this is no UltraFace model: it should give [1, ${count}, 2] and [1, ${count}, 4], ` +
          `but gives ${entries.map(([, { shape }]) => formatShape(shape)).join(' and ')}`,
      );
    const [, scores] = outputOf(2);
    const [boxesName, boxes] = outputOf(4);
    const isDecoded = this.#decodedOutputs.includes(boxesName);
    return this.#priors.flatMap((prior, index) => {
      const confidence = scores.data[2 * index + 1] as number;
      if (!(confidence >= minConfidence)) return [];
      const row = [...(boxes.data as Float32Array).subarray(4 * index, 4 * index + 4)];
      return { confidence, bounds: isDecoded ? (row as Bounds) : decodeBounds(prior, row) };
    });
  }
}

export async function createFaceFinder(options: FaceFinderOptions): Promise<FaceFinder> {
  if (!options?.model) invalidInput('a face finder needs `model` in its options: an UltraFace file');
  checkOptions(options);
  const graph = await readPictureModel(options.model, options);
  const [model] = await loadAll([graph], options);
  const notes = unknownOptionNotes('createFaceFinder', options, FACE_FINDER_OPTIONS);
  return new FaceFinder(model, decodedOutputs(graph), notes);
}
