// What an iteration of an ONNX Loop costs, in a short loop and a long one.
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import * as web from 'onnxruntime-web';
import { race } from '../race.ts';
import { WEB_PEER } from '../report.ts';
import { printTable, ratio } from '../table.ts';

const COUNTS = [30, 400];
const WIDTHS = [16, 128];

/** `h = Tanh(Gather(x, i) + h·W)`, with a counter that is carried as Keras's exports have it. */
function recurrence(width: number): Uint8Array {
  const [model, body] = [new OnnxWriter(), new OnnxWriter()];
  const x = model.input('x', 'float32', ['count', 1, width]);
  const weights = model.weight(seededTensor(seededRandom(1), [width, width], 0.5 * width ** -0.5));
  body.input('iteration', 'int64', []);
  body.output(body.node('Identity', [body.input('going', 'bool', [])]), 'bool', []);
  const [counter, state] = [body.input('i', 'int64', []), body.input('h', 'float32', [1, width])];
  body.output(body.node('Add', [counter, model.integers([1], [])]), 'int64', []);
  const sum = body.node('Add', [body.node('Gather', [x, counter]), body.node('MatMul', [state, weights])]);
  body.output(body.node('Tanh', [sum]), 'float32', [1, width]);
  const count = model.node('Gather', [model.node('Shape', [x]), model.integers([0], [])]);
  const initial = [model.integers([0], []), model.floats(Array(width).fill(0), [1, width])];
  model.nodeWith('Loop', [count, '', ...initial], ['last', 'y'], { body });
  return model.output('y').bytes();
}

export async function benchIterations(): Promise<void> {
  web.env.wasm.numThreads = 1;
  const rows = [];
  for (const width of WIDTHS) {
    for (const count of COUNTS) {
      const inputs = { x: seededTensor(seededRandom(2), [count, 1, width]) };
      const { milliseconds } = await race({ bytes: recurrence(width), inputs }, 1, { [WEB_PEER]: web });
      const [ours, theirs] = [milliseconds.tensel, milliseconds[WEB_PEER]].map((time) => (1000 * time) / count);
      rows.push({
        Width: String(width),
        Iterations: String(count),
        Tensel: ours,
        [WEB_PEER]: theirs,
        Lead: ratio(theirs / ours),
      });
    }
  }
  printTable('h = Tanh(Gather(x, i) + h·W) in a Loop on one thread, median µs for an iteration.', rows);
}
