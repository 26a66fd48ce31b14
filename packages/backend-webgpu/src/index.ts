export { createWebGpuBackend, type WebGpuOptions } from './backend.ts';
export { getDevice } from './device.ts';
