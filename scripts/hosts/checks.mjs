// What every host is asked to do. It runs in a page and in a runtime, on the built packages.
import { createTextReader } from '@tensel/vision';
import { load } from 'tensel';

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

export async function check(settings, Worker) {
  const alone = await runModel(settings, { threads: 1 });
  const watch = watchWorkers(Worker, settings.busyWord);
  const shared = await runModel(settings, { backend: 'cpu', threads: 2 }, () => watch.hasWorked);
  watch.stop();
  // The workers have stopped with the last model, and start again.
  const again = await runModel(settings, { backend: 'cpu', threads: 2 });
  const reader = await createTextReader({ threads: 2 });
  const { lines } = await reader.read('sample.png');
  await reader.dispose();
  return { runs: [alone, shared, again], hasWorked: watch.hasWorked, text: lines[0]?.text };
}
