// A user's program for Node, which has neither the DOM's types nor WebGPU's.
import { createCpuBackend } from '@tensel/backend-cpu';
import { toHalf } from '@tensel/formats';
import { createModel } from '@tensel/graph';
import { remquo } from '@tensel/math';
import { readMnn } from '@tensel/mnn';
import { readOnnx } from '@tensel/onnx';
import { TenselError as OpsError } from '@tensel/ops';
import { createImage, readTexel } from '@tensel/sampler';
import { createX64Backend } from '@tensel/target-x64';
import { readTflite } from '@tensel/tflite';
import { createTextReader } from '@tensel/vision';
import { createGraph, type Graph, load, type Model, TenselError } from 'tensel';

export async function loadByHand(bytes: Uint8Array, format: 'mnn' | 'onnx' | 'tflite'): Promise<Model> {
  return createModel(await { mnn: readMnn, onnx: readOnnx, tflite: readTflite }[format](bytes), createCpuBackend());
}

export const onMachineCode = (graph: Graph): Promise<Model> => createModel(graph, createX64Backend());

const graph = createGraph();
const y = graph.apply('relu', [graph.input('x', 'float32', [2])]);
await using model = await load(graph.build({ y }));
const outputs = await model.run({ x: { data: Float32Array.of(-1, 2), shape: [2] } });
if (outputs.y.dtype !== 'float32' || outputs.y.data[1] * 2 !== 4) throw new Error('the result is wrong');
const expectedTarget = ['linux', 'win32'].includes(process.platform) && process.arch === 'x64' ? 'x64' : 'wasm';
if (model.target !== expectedTarget) throw new Error(`the target is ${model.target}: ${model.notes[0]?.message}`);

// @ts-expect-error A number is no picture: the missing DOM types have not turned into `any`.
const error = await model.run({ x: { picture: 1 } }).catch((reason: unknown) => reason);
if (!(error instanceof TenselError && error instanceof OpsError)) throw new Error('there are two classes of errors');

await using reader = await createTextReader();
// @ts-expect-error The same for a job.
await reader.read(1).catch(() => {});
const { lines } = await reader.read('sample.png');

const image = createImage({ kind: '1d', order: 'r', type: 'float', size: [1], data: Float32Array.of(10) });
const results = [toHalf(1), remquo(7, 3).remainder, readTexel(image, [0])[0], outputs.y.data, lines[0].text];
console.log(results.join(' '));
