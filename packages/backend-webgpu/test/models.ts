// Loads small models on the GPU, and watches what they do to their device.
import { createModel } from '@tensel/graph';
import { expect, vi } from 'vitest';
import { createGraph, load } from '../../tensel/src/index.ts';
import { WebGpuBackend } from '../src/backend.ts';
import { BUFFER } from '../src/device.ts';
import { openGpu } from '../src/host/node.ts';

export const onGpu = (graph, options = {}) => load(graph, { backend: 'webgpu', ...options });
export const failure = (code, text = '') => ({ code, message: expect.stringContaining(text) });

/** A device with the default limits and no features. */
export async function ownDevice() {
  return (await (await openGpu(false)).requestAdapter()).requestDevice();
}

export async function expected(graph, inputs) {
  await using model = await load(graph, { backend: 'reference' });
  return (await model.run(inputs)).y.data;
}

export function unary(name, dtype = 'float32') {
  const graph = createGraph();
  return graph.build({ y: graph.apply(name, [graph.input('x', dtype)]) });
}

/** `y` is the sum of all differences between two elements of `x`, through a square tensor. */
export function squareGraph() {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  graph.origin = { name: 'square', operator: 'Sub' };
  const square = graph.apply('sub', [graph.apply('reshape', [x, [-1, 1]]), x]);
  return graph.build({ y: graph.apply('reduce', [square], { operation: 'max' }) });
}

/** A model as `auto` loads it on hardware. */
export function automatic(graph, device) {
  const createCpu = async () => (await import('../../backend-cpu/src/index.ts')).createCpuBackend({ threads: 1 });
  return createModel(graph, new WebGpuBackend(device, { createCpu }, true));
}

/** Counts from now on, until the mocks are restored. */
export function watch(device: GPUDevice) {
  const spy = (object, method) => vi.spyOn(Object.getPrototypeOf(object), method);
  const destroy = spy(device.createBuffer({ size: 4, usage: BUFFER.mapRead }), 'destroy');
  const create = spy(device, 'createBuffer');
  const copy = spy(device.createCommandEncoder(), 'copyBufferToBuffer');
  const write = spy(device.queue, 'writeBuffer');
  const compile = spy(device, 'createShaderModule');
  const created = () => create.mock.results.map(({ value }) => value);
  const copies = (isReadBack) =>
    copy.mock.calls.filter(([, , to]) => Boolean(to.usage & BUFFER.mapRead) === isReadBack).map((call) => call[4]);
  return {
    created,
    alive: () => created().filter((buffer) => !destroy.mock.contexts.includes(buffer)),
    /** The bytes of each copy to the host, of each copy within the GPU, and of each write into a storage buffer. */
    readBack: () => copies(true),
    copied: () => copies(false),
    written: () => write.mock.calls.filter(([to]) => to.usage & BUFFER.storage).map((call) => call[2].byteLength),
    shaders: () => compile.mock.calls.map(([{ code }]) => code),
    /** Forgets the copies, the writes and the shaders. */
    clear: () => [copy, write, compile].map((each) => each.mockClear()),
  };
}
