export { createWebGpuBackend, type WebGpuOptions } from './backend.ts';
export { getDevice } from './device.ts';
export { downloadImage, type GpuImage, type GpuPackedImage, uploadImage } from './images/image.ts';
export { binaryImage, copyImage, preluImage, remquo } from './images/operators.ts';
export { readImage, samplerWgsl } from './images/sampler.ts';
