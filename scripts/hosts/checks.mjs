// What every host is asked to do. It runs in a page and in a runtime, on the built packages.
import { createTextReader } from '@tensel/vision';
import { createGraph, load } from 'tensel';

const PATIENCE_MS = 20_000;

/** A run never waits for a worker, so its result does not show that one took part. The worker's word in the heap does. */
function watchWorkers(Worker, busyWord) {
  const { postMessage } = Worker.prototype;
  let memory;
  Worker.prototype.postMessage = function (message) {
    memory = message.memory ?? memory;
    postMessage.call(this, message);
  };
  const watch = { hasWorked: false };
  const timer = setInterval(() => {
    watch.hasWorked ||= !!memory && Atomics.load(new Int32Array(memory.buffer), busyWord) === 1;
  });
  return Object.assign(watch, { stop: () => clearInterval(timer) });
}

async function runModel({ input, shape }, options, isDone = () => true) {
  const model = await load('model.onnx', options);
  const inputs = {
    [input]: { shape, data: new Float32Array(shape.reduce((a, b) => a * b)).map((_, at) => Math.sin(at)) },
  };
  const start = Date.now();
  let outputs;
  do outputs = await model.run(inputs);
  while (!isDone() && Date.now() - start < PATIENCE_MS);
  const { backend, target, notes } = model;
  await model.dispose();
  return { backend, target, notes: notes.map(({ code }) => code), values: [...Object.values(outputs)[0].data] };
}

async function readText(options) {
  const reader = await createTextReader(options);
  const { lines } = await reader.read('sample.png');
  await reader.dispose();
  return lines[0]?.text;
}

export async function checkCpu(settings, Worker) {
  const alone = await runModel(settings, { threads: 1 });
  const watch = watchWorkers(Worker, settings.busyWord);
  const shared = await runModel(settings, { backend: 'cpu', threads: 2 }, () => watch.hasWorked);
  watch.stop();
  // The workers have stopped with the last model, and start again.
  const again = await runModel(settings, { backend: 'cpu', threads: 2 });
  return { runs: [alone, shared, again], hasWorked: watch.hasWorked, text: await readText({ threads: 2 }) };
}

/** The levels of a video frame of one pixel, as a model gets them. */
async function levelsOfVideo() {
  const canvas = new OffscreenCanvas(1, 1);
  Object.assign(canvas.getContext('2d'), { fillStyle: '#102030' }).fillRect(0, 0, 1, 1);
  const graph = createGraph();
  const y = graph.apply('abs', [graph.input('x', 'float32', [1, 3, 1, 1])]);
  const model = await load(graph.build({ y }), { backend: 'webgpu' });
  const picture = new VideoFrame(canvas, { timestamp: 0 });
  const outputs = await model.run({ x: { picture } });
  picture.close();
  await model.dispose();
  return [...outputs.y.data];
}

export async function checkGpu(settings) {
  const options = { backend: 'webgpu' };
  const video = globalThis.VideoFrame && (await levelsOfVideo());
  return { runs: [await runModel(settings, options)], text: await readText(options), video };
}
