// Watches what the backend asks of WebGPU.

type Counts = Record<'createComputePipelineAsync' | 'dispatchWorkgroups' | 'submit', number>;

/** Counts what the backend asks of WebGPU during `work`. */
export async function counted(device: GPUDevice, work: () => Promise<unknown>): Promise<Counts> {
  const counts = { createComputePipelineAsync: 0, dispatchWorkgroups: 0, submit: 0 };
  const owners = [device, device.createCommandEncoder().beginComputePass({}), device.queue];
  const restorers = (Object.keys(counts) as (keyof typeof counts)[]).map((name, index) => {
    const prototype = Object.getPrototypeOf(owners[index]);
    const original = prototype[name];
    prototype[name] = function (this: unknown, ...args: unknown[]): unknown {
      counts[name]++;
      return original.apply(this, args);
    };
    return () => Object.assign(prototype, { [name]: original });
  });
  try {
    await work();
    return counts;
  } finally {
    for (const restore of restorers) restore();
  }
}

/** The bytes of the buffers with weights that the device has made since this call, and still has. */
export function watchWeights(device: GPUDevice): Disposable & { readonly bytes: number } {
  const { createBuffer } = device;
  let bytes = 0;
  device.createBuffer = (descriptor) => {
    const buffer = createBuffer.call(device, descriptor);
    if (descriptor.label !== 'weights') return buffer;
    const { destroy } = buffer;
    bytes += descriptor.size;
    buffer.destroy = () => {
      bytes -= descriptor.size;
      return destroy.call(buffer);
    };
    return buffer;
  };
  return {
    get bytes() {
      return bytes;
    },
    [Symbol.dispose]: () => Object.assign(device, { createBuffer }),
  };
}
