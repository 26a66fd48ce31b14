// What a backend on the GPU adds to the contract: the caller's own buffers and pictures, which need not pass the CPU.
import type { DType, Shape } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Pixels } from '@tensel/sampler';
import type { BackendBuffer, Contents } from './buffer.ts';

// These merge with WebGPU's full declarations where a project has them, and compile where it has not.
declare global {
  interface GPUBuffer {
    readonly size: number;
    destroy(): undefined;
  }
  interface GPUTexture {
    readonly width: number;
    readonly height: number;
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

export interface TakenPicture {
  shape: Shape;
  buffer: BackendBuffer;
}

/** Whatever is taken has been copied when the call returns. */
export interface GpuAccess {
  takeTensor(tensor: GpuTensor): BackendBuffer;
  takePicture(picture: GpuPicture, options: PictureToTensorOptions, dtype: DType): TakenPicture;
  /** It declines what the CPU does faster. */
  takePixels?(pixels: Pixels, options: PictureToTensorOptions, dtype: DType): TakenPicture | undefined;
  /**
   * A `GPUBuffer` that the caller owns. The caller still releases `contents`, but does not use them again: where it is
   * their only owner, their memory may be what is given.
   */
  give(contents: Contents, dtype: DType): Promise<GPUBuffer>;
}
