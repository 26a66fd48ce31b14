export {
  type BackendName,
  createGraph,
  type GpuPicture,
  type GpuTensor,
  type GpuTensorInput,
  type Graph,
  type Input,
  type KeptTensor,
  type Model,
  type Note,
  type PictureInput,
  type PortInfo,
  type ProfileEntry,
  type RunOptions,
  type Stream,
  type StreamOptions,
  type TensorInfo,
  type TensorInput,
} from '@tensel/graph';
export { type AnyTensor, type DType, type ErrorCode, TenselError, type Tensor, type TensorData } from '@tensel/ops';
export type { BackendOptions } from './backends.ts';
export { type LoadOptions, load, type ModelSource } from './load.ts';
export type { ByteSource, Progress } from './source.ts';
