// Checks what a caller gives to a run against what the model declares, and takes a private copy.
import {
  arrayTypes,
  checkShape,
  checkTensor,
  type DType,
  formatShape,
  invalidInput,
  messageOf,
  quote,
  sizeOf,
  TenselError,
  type Tensor,
  type TensorData,
  type WideTensor,
  widen,
  wideTensor,
} from '@tensel/ops/internal';
import type { Picture, PictureToTensorOptions, Pixels } from '@tensel/sampler';
import { LimitError, pixelSourceOf, planPicture, writePicture } from '@tensel/sampler/internal';
import type { GpuAccess, GpuPicture, TakenPicture } from '../gpu.ts';
import type { Port, TensorInfo } from '../graph.ts';
import { ResidentTensor } from './resident.ts';

export interface TensorInput {
  data: TensorData | Uint8ClampedArray;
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
  /** Only the `webgpu` backend takes a `GpuPicture`. */
  picture: Picture | GpuPicture;
}

export type Input = TensorInput | GpuTensorInput | PictureInput;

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
  if (isGpuPicture(picture)) return needGpu(gpu).takePicture(picture, options, dtype);
  return 'kind' in Object(picture) ? undefined : gpu?.takePixels?.(picture as Pixels, options, dtype);
}

/** Does work on what a caller gave. Any failure, the sampler's too, becomes a `TenselError` under `label`. */
export function labelled<Result>(label: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const code = error instanceof TenselError ? error.code : error instanceof LimitError ? 'limit' : 'invalid-input';
    throw new TenselError(code, `${label}: ${messageOf(error)}`, { cause: error });
  }
}

function fromPicture(port: TensorInfo, { picture, ...options }: PictureInput, gpu?: GpuAccess): WideTensor {
  const { dtype } = port;
  if (dtype !== 'float32' && dtype !== 'float16' && dtype !== 'uint8') {
    invalidInput(`it is ${dtype}, and a picture gives float32, float16 or uint8`);
  }
  const resolved = pictureOptionsFor(port, options);
  const taken = takeOnGpu(picture, resolved, dtype, gpu);
  if (taken) return new ResidentTensor(dtype, taken.shape, taken.resident);
  const source = pixelSourceOf(picture as Picture);
  const plan = planPicture([source.width, source.height], resolved);
  const { shape } = plan;
  const data = new Float32Array(sizeOf(shape));
  writePicture(source, plan, data);
  return { dtype, shape, data: dtype === 'uint8' ? new Int32Array(new Uint8ClampedArray(data)) : data };
}

function fromBuffer(dtype: DType, { shape, buffer }: GpuTensorInput, gpu?: GpuAccess): WideTensor {
  checkShape(shape, arrayTypes[dtype].BYTES_PER_ELEMENT);
  if (sizeOf(shape) === 0) return wideTensor(dtype, [...shape], []);
  return new ResidentTensor(dtype, [...shape], needGpu(gpu).takeTensor({ dtype, shape: [...shape], buffer }));
}

function fromTensor(port: TensorInfo, input: TensorInput | GpuTensorInput, gpu?: GpuAccess): WideTensor {
  const { dtype = port.dtype, shape } = input;
  if (dtype !== port.dtype) invalidInput(`it is ${dtype}, but the model takes ${port.dtype}`);
  if (!('data' in input)) return fromBuffer(dtype, input, gpu);
  const { data } = input;
  const tensor = { dtype, shape, data } as Tensor;
  checkTensor(tensor, 'it');
  const wide = widen(tensor).data;
  const resident = wide === data && gpu?.takeArray?.(wide);
  if (resident) return new ResidentTensor(dtype, [...shape], resident);
  return { dtype, shape: [...shape], data: wide === data ? wide.slice() : wide };
}

function takeInput(port: Port, input: Input, gpu?: GpuAccess): WideTensor {
  if (
    typeof input !== 'object' ||
    input === null ||
    !('picture' in input || 'data' in input || ('buffer' in input && 'shape' in input))
  ) {
    invalidInput('it must be { data, shape } or { picture }');
  }
  const tensor = 'picture' in input ? fromPicture(port, input, gpu) : fromTensor(port, input, gpu);
  const { shape } = port;
  const fits = (size: number | null, axis: number): boolean => size === null || size === tensor.shape[axis];
  if (shape && !(shape.length === tensor.shape.length && (port.resizable || shape.every(fits)))) {
    invalidInput(`it has shape ${formatShape(tensor.shape)}, but the model takes ${formatShape(shape)}`);
  }
  return tensor;
}

/** One tensor for each port, in order. A port that is not `required` may be left out. */
export function takeInputs(
  ports: readonly Port[],
  required: ReadonlySet<string>,
  inputs: Readonly<Record<string, Input>>,
  gpu?: GpuAccess,
): (WideTensor | undefined)[] {
  const known = (): string => `the model takes ${ports.map(({ name }) => quote(name)).join(', ') || 'none'}`;
  if (typeof inputs !== 'object' || inputs === null) invalidInput(`inputs are given by name; ${known()}`);
  const names = new Set(ports.map(({ name }) => name));
  const stranger = Object.keys(inputs).find((key) => !names.has(key));
  if (stranger !== undefined) invalidInput(`there is no input ${quote(stranger)}; ${known()}`);
  return ports.map((port) => {
    const label = `input ${quote(port.name)}`;
    if (Object.hasOwn(inputs, port.name)) return labelled(label, () => takeInput(port, inputs[port.name], gpu));
    if (required.has(port.name)) invalidInput(`${label} is missing; ${known()}`);
    return undefined;
  });
}
