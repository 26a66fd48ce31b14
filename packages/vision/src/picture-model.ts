// A model that takes one picture of a fixed size, whatever its layout and types.
import { type Graph, labelled, type Port, PRODUCTS, pictureOptionsFor, type Ref } from '@tensel/graph/internal';
import { formatShape, invalidModel, quote, TenselError } from '@tensel/ops/internal';
import {
  mapPoint,
  type PictureToTensorOptions,
  type Pixels,
  type Point,
  pictureToTensor,
  type Size,
} from '@tensel/sampler';
import type { Model, Tensor } from 'tensel';
import { withFloatPorts } from './float-ports.ts';
import { type JobOptions, loadAll } from './job.ts';

export type Output = Tensor<'float32'> & { name: string };

export interface Inference {
  /** In the file's order. */
  outputs: Output[];
  /** From shares of the model's input to pixels of the picture. */
  toPicture(point: Point): Point;
}

/** The statistics of ImageNet, with which most of PyTorch's models are trained. */
export const IMAGENET: PictureToTensorOptions = {
  mean: [0.485, 0.456, 0.406].map((mean) => 255 * mean),
  scale: [0.229, 0.224, 0.225].map((deviation) => 1 / (255 * deviation)),
};

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

/** What shows through transparent pixels. */
const BACKGROUND = 255;
const GREY: Pixels = { data: Uint8Array.of(128), width: 1, height: 1 };

export class PictureModel {
  readonly size: Size;

  /** `usualSize` serves a model that leaves its size open. */
  constructor(
    readonly model: Model,
    usualSize: Size,
  ) {
    const [input] = model.inputs;
    const [height, width] = input.shape?.slice(pictureOptionsFor(input, {}).layout === 'nhwc' ? 1 : 2) ?? [];
    this.size = [width || usualSize[0], height || usualSize[1]];
  }

  async run(picture: Pixels, options: PictureToTensorOptions, signal: AbortSignal | undefined): Promise<Inference> {
    const { model, size } = this;
    const [input] = model.inputs;
    const resolved = pictureOptionsFor(input, { size, background: BACKGROUND, ...options });
    const { data, shape, toPicture } = labelled('the picture', () => pictureToTensor(picture, resolved));
    const results = await model.run({ [input.name]: { data, shape } }, { signal });
    return {
      outputs: model.outputs.map(({ name }) => ({ ...(results[name] as Tensor<'float32'>), name })),
      toPicture: ([x, y]) => mapPoint(toPicture, [x * size[0], y * size[1]]),
    };
  }

  /** The outputs for a grey picture. Many files declare no shapes, and none says what its numbers mean. */
  async probe(kind: string, signal: AbortSignal | undefined): Promise<Output[]> {
    try {
      return (await this.run(GREY, { scale: 1 / 255 }, signal)).outputs;
    } catch (error) {
      if (!(error instanceof TenselError && error.code === 'invalid-input')) throw error;
      invalidModel(`this is no ${kind}: it does not run on ${this.size.join('x')} pixels: ${error.message}`);
    }
  }
}

/** Loads a model and makes a job of it. If `createJob` refuses the model, it is freed. */
export async function openJob<Job>(
  graph: Graph,
  usualSize: Size,
  options: JobOptions,
  createJob: (model: PictureModel) => Promise<Job>,
): Promise<Job> {
  const [model] = await loadAll([withFloatPorts(graph)], options);
  try {
    return await createJob(new PictureModel(model, usualSize));
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

/** Whether an output passes through this operator after the model's last layers of weights. */
export function endsWith({ nodes }: Graph, { ref }: Port, operator: string): boolean {
  const reached = new Set<Ref | undefined>([ref]);
  for (const node of nodes.toReversed()) {
    if (PRODUCTS.includes(node.operator) || !node.outputs.some((output) => reached.has(output))) continue;
    if (node.operator === operator) return true;
    for (const input of node.inputs) reached.add(input);
  }
  return false;
}

export function refuseKind(kind: string, outputs: readonly Output[], wanted: string): never {
  const described = outputs.slice(0, 6).map(({ name, shape }) => `${quote(name)} ${formatShape(shape)}`);
  invalidModel(
    `this is no ${kind}: it gives ${described.join(', ')}${outputs.length > 6 ? ' and more' : ''}; ${wanted}`,
  );
}
