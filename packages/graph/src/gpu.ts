// What a backend with memory of its own adds to the contract: tensors and pictures that need not pass the CPU.
import type { DType, Shape, WideArray } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Pixels } from '@tensel/sampler';

// These merge with WebGPU's full declarations where a project has them, and compile where it has not.
declare global {
  interface GPUBuffer {
    readonly size: number;
  }
  interface GPUTexture {
    readonly mipLevelCount: number;
  }
  interface GPUDevice {
    destroy(): undefined;
  }
}

/** `buffer` begins with the bytes that a tensor's `data` would hold. */
export interface GpuTensor {
  dtype: DType;
  shape: number[];
  buffer: GPUBuffer;
}

/** An instance of one of the DOM's classes, or `never` in a project that lacks the DOM's types. */
export type DomObject<Name extends string> = Name extends keyof typeof globalThis
  ? (typeof globalThis)[Name] extends { prototype: infer Instance }
    ? Instance
    : never
  : never;

export type GpuPicture =
  GPUTexture | DomObject<'ImageBitmap' | 'VideoFrame' | 'HTMLCanvasElement' | 'OffscreenCanvas' | 'HTMLVideoElement'>;

/** A tensor's elements in a backend's memory. */
export interface Resident {
  download(): Promise<WideArray>;
  /** It may be called twice. */
  release(): void;
}

export type Elements = WideArray | Resident;

export function isResident(elements: Elements): elements is Resident {
  return !ArrayBuffer.isView(elements);
}

export async function downloaded(elements: Elements): Promise<WideArray> {
  return isResident(elements) ? elements.download() : elements;
}

export interface TakenPicture {
  shape: Shape;
  resident: Resident;
}

/** Whatever is taken has been copied when the call returns. */
export interface GpuAccess {
  takeTensor(tensor: GpuTensor): Resident;
  takePicture(picture: GpuPicture, options: PictureToTensorOptions, dtype: DType): TakenPicture;
  /** These two decline what the CPU does faster. */
  takeArray?(data: WideArray): Resident | undefined;
  takePixels?(pixels: Pixels, options: PictureToTensorOptions, dtype: DType): TakenPicture | undefined;
  /** A buffer that the caller owns. */
  give(elements: Elements, dtype: DType): Promise<GPUBuffer>;
}
