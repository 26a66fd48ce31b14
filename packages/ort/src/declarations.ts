// The published types are ONNX Runtime's own, so whatever compiles against it compiles against this package.
export * from 'onnxruntime-common';
export { listSupportedBackends } from './supported.ts';

declare const all: typeof import('onnxruntime-common');
export default all;
