export type { Box } from './box.ts';
export { type BackgroundRemover, type BackgroundRemoverOptions, createBackgroundRemover } from './cutout/remover.ts';
export {
  createFaceFinder,
  type Face,
  type FaceFinder,
  type FaceFinderOptions,
  type FaceResult,
  type FindOptions,
} from './faces/finder.ts';
export type { JobOptions, LongTaskOptions } from './job.ts';
export {
  createObjectDetector,
  type DetectedObject,
  type DetectOptions,
  type ObjectDetector,
  type ObjectDetectorOptions,
  type ObjectResult,
} from './objects/detector.ts';
export { decodePicture, openDocument, type PagedDocument, type PictureSource } from './picture.ts';
export {
  createTextReader,
  type ReadOptions,
  type TextLine,
  type TextReader,
  type TextReaderOptions,
  type TextResult,
} from './text/reader.ts';
export { createUpscaler, type Upscaler, type UpscalerOptions } from './upscaler.ts';
