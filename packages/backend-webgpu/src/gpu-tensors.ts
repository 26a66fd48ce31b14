// Tensors that enter and leave a model in the caller's own GPU buffers.
import { type Contents, dtypeFormats, formats, type GpuTensor, readContents, widthOf } from '@tensel/ir/internal';
import { invalidInput, sizeOf, type TensorData } from '@tensel/ops/internal';
import { createFilled, roundUp, submit, writeArray } from './buffers.ts';
import { BUFFER } from './device.ts';
import { DeviceBuffer, filledBuffer, isOnDevice } from './device-buffer.ts';
import { dispatchNow } from './pipelines.ts';
import { Shader } from './wgsl/shader.ts';

/** Kernels rely on true being 1, where a caller may have any byte but 0. */
function normalizeTruths(device: GPUDevice, buffer: GPUBuffer, words: number): void {
  const shader = new Shader<GPUBindingResource>();
  const word = `${shader.bind({ buffer }, 'array<u32>', '<storage, read_write>')}[thread]`;
  // The sum carries into the top bit of each byte that has any of its other bits set.
  const body = `${word} = ((((${word} & 0x7f7f7f7f) + 0x7f7f7f7f) | ${word}) >> 7) & 0x01010101;`;
  dispatchNow(device, shader.forEach(words, body));
}

export function takeTensor(device: GPUDevice, { dtype, shape, buffer }: GpuTensor): DeviceBuffer {
  const format = dtypeFormats[dtype];
  const bytes = roundUp(sizeOf(shape) * widthOf(format), 4);
  if (!(buffer?.usage & BUFFER.copySource)) invalidInput('its buffer must be a GPUBuffer with the usage COPY_SRC');
  if (buffer.size < bytes) invalidInput(`its buffer has ${buffer.size} bytes, but its shape needs ${bytes}`);
  const copy = (target: GPUBuffer): void => {
    submit(device, (encoder) => encoder.copyBufferToBuffer(buffer, 0, target, 0, bytes));
    if (dtype === 'bool') normalizeTruths(device, target, bytes / 4);
  };
  return filledBuffer(device, format, sizeOf(shape), copy, "an input's buffer cannot be read");
}

/** The elements in a caller's buffer. */
export async function readTensor(device: GPUDevice, { dtype, shape, buffer }: GpuTensor): Promise<TensorData> {
  const [format, length] = [dtypeFormats[dtype], sizeOf(shape)];
  if (length === 0) return new formats[format].array(0);
  return new DeviceBuffer(device, buffer, format, length, {}).read();
}

export async function giveBuffer(device: GPUDevice, contents: Contents): Promise<GPUBuffer> {
  if (isOnDevice(contents, device) && contents.suitsCaller) return contents.handOver();
  const data = await readContents(contents);
  return createFilled(device, data.byteLength, (buffer) => writeArray(device, buffer, data));
}
