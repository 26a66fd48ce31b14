// What a matting model takes, and what its output means.
import type { Graph } from '@tensel/graph';
import { labelled, pictureOptionsFor } from '@tensel/graph/internal';
import type { Shape } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Size, TensorEncoding } from '@tensel/sampler';
import { planPicture } from '@tensel/sampler/internal';
import type { TaskOptions } from '../job.ts';
import { endsWith, IMAGENET, type Output, type PictureModel, refuseKind, sigmoid } from '../picture-model.ts';
import { type Mask, soften } from './matte.ts';

export interface MaskHead {
  input: PictureToTensorOptions;
  decode(output: Output): Mask;
}

interface Family {
  input: PictureToTensorOptions;
  /** Whether its mask says how sure it is of a person, so that doubt would show as ghosts. Otherwise it is opacity. */
  isConfidence?: boolean;
}

const MEDIAPIPE: Family = { input: { mean: 0, scale: 1 / 255 }, isConfidence: true };
const U2NET: Family = { input: { ...IMAGENET, filter: 'antialias' } };
const ISNET: Family = { input: { mean: 127.5, scale: 1 / 255, filter: 'antialias' } };

const HAZE_OF_CONFIDENCE = 0.3;
const HAZE_OF_OPACITY = 0.02;
const KIND = 'matting model';
const ISNET_SIDE = 1024;

/** A mask has one channel and the input's proportions. */
function maskSizeOf(shape: Shape, [width, height]: Size): Size | undefined {
  const [rows, columns, ...others] = shape.filter((size) => size !== 1);
  const fits = others.length === 0 && Math.abs(columns - (rows * width) / height) <= 1;
  return fits ? [columns, rows] : undefined;
}

function refuse(output: Output): never {
  refuseKind(KIND, [output], 'one mask is needed, with values from 0 to 1');
}

/** Refuses a model that gives no mask. */
async function givesLogits(graph: Graph, model: PictureModel, signal: AbortSignal | undefined): Promise<boolean> {
  const [port] = graph.outputs;
  const declared = port.shape?.map((size) => size ?? 1) ?? [];
  // These models take seconds, so the run is saved where the file says enough.
  if (endsWith(graph, port, 'sigmoid') && maskSizeOf(declared, model.size)) return false;
  const [output] = await model.probe(KIND, signal);
  if (!maskSizeOf(output.shape, model.size)) refuse(output);
  // A grey picture is background, whose logits are negative. Depths and the like are not.
  if (output.data.some((value) => value < -1)) return true;
  return output.data.every((value) => value < 1.05) ? false : refuse(output);
}

/** No file says how its pictures were normalised, but each family has an input of its own. */
function familyOf({ model, size }: PictureModel, isLogits: boolean): Family {
  const { layout } = pictureOptionsFor(model.inputs[0], {});
  if (layout === 'nhwc' && Math.max(...size) <= 256) return MEDIAPIPE;
  // BiRefNet has ISNet's size and U2-Net's normalisation, and gives logits.
  return Math.min(...size) >= ISNET_SIDE && !isLogits ? ISNET : U2NET;
}

export async function maskHeadOf(
  graph: Graph,
  model: PictureModel,
  { mean, scale, signal }: TensorEncoding & TaskOptions,
): Promise<MaskHead> {
  const isLogits = await givesLogits(graph, model, signal);
  const { input: usual, isConfidence } = familyOf(model, isLogits);
  const input = { ...usual, mean: mean ?? usual.mean, scale: scale ?? usual.scale };
  labelled('the options', () => planPicture([1, 1], pictureOptionsFor(graph.inputs[0], input)));
  return {
    input,
    decode(output) {
      const [width, height] = maskSizeOf(output.shape, model.size) ?? refuse(output);
      const data = isLogits ? output.data.map(sigmoid) : output.data;
      if (isConfidence) return { data: soften(data, width), width, height, haze: HAZE_OF_CONFIDENCE };
      return { data, width, height, haze: HAZE_OF_OPACITY };
    },
  };
}
