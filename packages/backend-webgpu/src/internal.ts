// For Tensel's own packages. Nothing here is promised to stay.
export { createAutomaticBackend, createWebGpuBackend } from './backend.ts';
export { readTensor } from './gpu-tensors.ts';
