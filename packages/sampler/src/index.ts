export type { ChannelOrder, ChannelType, Rgba } from '@tensel/formats';
export {
  type Corners,
  mapPoint,
  type Perspective,
  type Point,
  perspectiveFromCorners,
  type Rectangle,
  type Size,
} from './geometry.ts';
export { createImage, type Image, type ImageDescription, type ImageKind } from './image.ts';
export { type RgbaPixels, tensorToPicture } from './picture/from-tensor.ts';
export type {
  Color,
  Crop,
  Picture,
  PictureToTensorOptions,
  Pixels,
  TensorChannels,
  TensorEncoding,
} from './picture/options.ts';
export { type PictureTensor, pictureToTensor } from './picture/to-tensor.ts';
export { type ResampleOptions, resample } from './resample.ts';
export { type Addressing, createSampler, type Sampler, type SamplerDescription } from './sampler.ts';
export { readImage, readTexel, writeTexel } from './texels.ts';
