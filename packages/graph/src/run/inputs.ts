// Checks what a caller gives to a run against what the model declares, and takes a private copy.

import {
  type Backend,
  dtypeFormats,
  type GpuAccess,
  type GpuPicture,
  type Note,
  type TakenPicture,
} from '@tensel/ir/internal';
import {
  arrayTypes,
  checkShape,
  checkTensor,
  type DType,
  formatShape,
  invalidInput,
  messageOf,
  narrow,
  quote,
  type Shape,
  sameShape,
  sizeOf,
  TenselError,
  type Tensor,
  type TensorData,
  withTruthValues,
} from '@tensel/ops/internal';
import type { Picture, PictureToTensorOptions, Pixels } from '@tensel/sampler';
import { LimitError, pixelSourceOf, planPicture, readFrame, writePicture } from '@tensel/sampler/internal';
import { ABSENT_SHAPE, type Port, type TensorInfo } from '../graph.ts';
import { type OptionNames, unknownOptionNotes } from '../options.ts';
import { RunTensor, releaseAll } from '../run-tensor.ts';
import { KeptTensor } from './kept-tensor.ts';

/** `Float16Array`, which not all hosts and type libraries have. */
type HalfArray = ArrayBufferView & { readonly [Symbol.toStringTag]: 'Float16Array'; readonly length: number };

export interface TensorInput {
  /** For `float16`, a `Uint16Array` of bits or a `Float16Array`. */
  data: TensorData | Uint8ClampedArray | HalfArray;
  shape: readonly number[];
  /** Default: the model's. */
  dtype?: DType;
}

/** For the `webgpu` backend. The buffer needs the usage `COPY_SRC`. */
export interface GpuTensorInput extends Omit<TensorInput, 'data'> {
  buffer: GPUBuffer;
}

/** Layout, channels and size default to what the model's input declares. */
export interface PictureInput extends PictureToTensorOptions {
  /** Only the `webgpu` backend takes a `GPUTexture`. */
  picture: Picture | GpuPicture;
}

export type Input = TensorInput | GpuTensorInput | PictureInput;
export type Inputs = Readonly<Record<string, Input | KeptTensor>>;

const PICTURE_OPTIONS: OptionNames<PictureInput> = {
  picture: true,
  size: true,
  crop: true,
  fit: true,
  align: true,
  filter: true,
  pad: true,
  outside: true,
  background: true,
  channels: true,
  layout: true,
  mean: true,
  scale: true,
};

/** A misspelt `mean` would change every number. */
export function unknownPictureOptionNotes(inputs: Inputs): Note[] {
  return Object.entries(inputs).flatMap(([name, input]) =>
    'picture' in input ? unknownOptionNotes(`the picture input ${quote(name)}`, input, PICTURE_OPTIONS) : [],
  );
}

const CHANNELS_BY_COUNT = new Map<number | null, PictureToTensorOptions['channels']>([
  [1, 'gray'],
  [3, 'rgb'],
  [4, 'rgba'],
]);

/** The picture options that an input's declared shape implies, under those that the caller gave. */
export function pictureOptionsFor({ shape }: TensorInfo, given: PictureToTensorOptions): PictureToTensorOptions {
  if (shape?.length !== 4) return given;
  const isLast = !CHANNELS_BY_COUNT.has(shape[1]) && CHANNELS_BY_COUNT.has(shape[3]);
  const { layout = isLast ? 'nhwc' : 'nchw' } = given;
  const [count, height, width] = layout === 'nchw' ? shape.slice(1) : [shape[3], shape[1], shape[2]];
  const { channels = CHANNELS_BY_COUNT.get(count), size = width && height ? [width, height] : undefined } = given;
  return { ...given, layout, channels, size };
}

const isGpuPicture = (picture: PictureInput['picture']): picture is GpuPicture =>
  /GPUTexture|ImageBitmap|Video|Canvas/.test(Object.prototype.toString.call(picture));

function needGpu(gpu: GpuAccess | undefined): GpuAccess {
  return gpu ?? invalidInput('it lies on the GPU, so the model must be loaded with the webgpu backend');
}

function takeOnGpu(
  picture: PictureInput['picture'],
  options: PictureToTensorOptions,
  dtype: DType,
  gpu?: GpuAccess,
): TakenPicture | undefined {
  if (isGpuPicture(picture))
    return ('createView' in picture ? needGpu(gpu) : gpu)?.takePicture(picture, options, dtype);
  return 'kind' in Object(picture) ? undefined : gpu?.takePixels?.(picture as Pixels, options, dtype);
}

/** Does work on what a caller gave. Any failure, the sampler's too, becomes a `TenselError` under `label`. */
export function labelled<Result>(label: string | (() => string), work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const code = error instanceof TenselError ? error.code : error instanceof LimitError ? 'limit' : 'invalid-input';
    throw new TenselError(code, `${typeof label === 'string' ? label : label()}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

function fromPicture(port: TensorInfo, { picture, ...options }: PictureInput, gpu?: GpuAccess): RunTensor {
  const { dtype } = port;
  if (!['float32', 'float16', 'uint8', 'int8'].includes(dtype)) {
    invalidInput(`it is ${dtype}, and a picture gives float32, float16, uint8 or int8`);
  }
  const { mean = dtype === 'int8' ? 128 : undefined } = options;
  const resolved = pictureOptionsFor(port, { ...options, mean });
  const taken = takeOnGpu(picture, resolved, dtype, gpu);
  if (taken) return new RunTensor(dtype, taken.shape, taken.buffer);
  const source = pixelSourceOf(isGpuPicture(picture) ? readFrame(picture) : picture);
  const plan = planPicture([source.width, source.height], resolved);
  const { shape } = plan;
  const data = new Float32Array(sizeOf(shape));
  writePicture(source, plan, data);
  if (dtype === 'uint8') return new RunTensor(dtype, shape, new Uint8Array(new Uint8ClampedArray(data).buffer));
  if (dtype !== 'int8') return RunTensor.of(narrow({ dtype, shape, data }));
  const levels = new Uint8ClampedArray(data.map((value) => value + 128));
  return new RunTensor(
    dtype,
    shape,
    new Int8Array(levels.buffer).map((level) => level - 128),
  );
}

function fromBuffer(dtype: DType, { shape, buffer }: GpuTensorInput, gpu?: GpuAccess): RunTensor {
  checkShape(shape, arrayTypes[dtype].BYTES_PER_ELEMENT);
  if (sizeOf(shape) === 0) return new RunTensor(dtype, [...shape], new arrayTypes[dtype](0));
  return new RunTensor(dtype, [...shape], needGpu(gpu).takeTensor({ dtype, shape: [...shape], buffer }));
}

function fromArray(dtype: DType, { shape, data: given }: TensorInput, backend: Backend): RunTensor {
  const holdsHalves = dtype === 'float16' && given?.[Symbol.toStringTag] === 'Float16Array';
  const bits = holdsHalves ? new Uint16Array(given.buffer, given.byteOffset, given.length) : given;
  const tensor = { dtype, shape, data: bits } as Tensor;
  checkTensor(tensor, 'it');
  const { data } = withTruthValues(tensor);
  const format = dtypeFormats[dtype];
  // Not `slice`, which shares a Buffer's memory and keeps an array clamped.
  const copy = (): TensorData => new (arrayTypes[dtype] as Uint8ArrayConstructor)(data as Uint8Array);
  return new RunTensor(dtype, [...shape], backend.upload?.(data, format) ?? copy());
}

function takeInput(port: TensorInfo, input: Inputs[string], backend: Backend): RunTensor {
  const isKnownKind =
    typeof input === 'object' &&
    input !== null &&
    (input instanceof KeptTensor || 'picture' in input || 'data' in input || ('buffer' in input && 'shape' in input));
  if (!isKnownKind) invalidInput('it must be { data, shape } or { picture }');
  if ('picture' in input) return fromPicture(port, input, backend.gpu);
  const { dtype = port.dtype } = input;
  if (dtype !== port.dtype) invalidInput(`it is ${dtype}, but the model takes ${port.dtype}`);
  if (input instanceof KeptTensor) return input.share();
  return 'data' in input ? fromArray(dtype, input, backend) : fromBuffer(dtype, input, backend.gpu);
}

/** ONNX Runtime takes a vector of one element for a scalar, and libraries have come to rely on that. */
function asDeclared({ shape }: TensorInfo, tensor: RunTensor): RunTensor {
  const standsForScalar = shape?.length === 0 && sameShape(tensor.shape, [1]);
  return standsForScalar ? new RunTensor(tensor.dtype, [], tensor.contents, tensor.isBorrowed) : tensor;
}

export function checkInputShape({ shape, resizable, takesAnyRank, isOptional }: Omit<Port, 'ref'>, given: Shape): void {
  if (takesAnyRank || (isOptional && sameShape(given, ABSENT_SHAPE))) return;
  const fits = (size: number | null, axis: number): boolean => size === null || size === given[axis];
  if (shape && !(shape.length === given.length && (resizable || shape.every(fits)))) {
    invalidInput(`it has shape ${formatShape(given)}, but the model takes ${formatShape(shape)}`);
  }
}

/** The tensors that a caller has given, by name. A port that is not required may be left out. The caller owns them. */
export function takeInputs(
  ports: readonly Omit<Port, 'ref'>[],
  isRequired: (name: string) => boolean,
  inputs: Inputs,
  backend: Backend,
): Map<string, RunTensor> {
  const known = (): string => `the model takes ${ports.map(({ name }) => quote(name)).join(', ') || 'none'}`;
  if (typeof inputs !== 'object' || inputs === null) invalidInput(`inputs are given by name; ${known()}`);
  const names = new Set(ports.map(({ name }) => name));
  const stranger = Object.keys(inputs).find((key) => !names.has(key));
  if (stranger !== undefined) invalidInput(`there is no input ${quote(stranger)}; ${known()}`);
  const tensors = new Map<string, RunTensor>();
  try {
    for (const port of ports) {
      const { name } = port;
      const label = (): string => `input ${quote(name)}`;
      if (!Object.hasOwn(inputs, name)) {
        if (!isRequired(name)) continue;
        if (!port.isOptional) invalidInput(`${label()} is missing; ${known()}`);
        tensors.set(name, new RunTensor(port.dtype, ABSENT_SHAPE, new arrayTypes[port.dtype](0)));
        continue;
      }
      labelled(label, () => {
        const tensor = asDeclared(port, takeInput(port, inputs[name], backend));
        tensors.set(name, tensor);
        checkInputShape(port, tensor.shape);
      });
    }
    return tensors;
  } catch (error) {
    releaseAll(tensors.values());
    throw error;
  }
}
