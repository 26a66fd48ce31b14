import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mobileNetV2, resNet50 } from '@tensel/testing/seeded-models';
import { runInNewProcess } from '../process.ts';
import { printTable } from '../table.ts';
import { median } from '../timing.ts';

const REPEATS = 9;
const CASES = [
  { name: 'MobileNetV2', write: mobileNetV2, threads: 1 },
  { name: 'MobileNetV2', write: mobileNetV2, threads: 2 },
  { name: 'ResNet-50', write: resNet50, threads: 1 },
];

// What a user would write, with the file, the input's name and the threads as arguments.
const PROLOGUE = `const [path, name, threads] = args;
const [shape, data] = [[1, 3, 224, 224], new Float32Array(3 * 224 * 224).fill(0.5)];`;
const EPILOGUE = `const [{ data: [first] }] = Object.values(outputs);
console.log(JSON.stringify([performance.now(), (await peakResidentBytes()) / 2 ** 20, first]));`;
const onTensel = (target: string): string => `import { load } from 'tensel';
const outputs = await (await load(path, { backend: 'cpu', target: '${target}', threads })).run({ [name]: { data, shape } });`;
const PROGRAMS = {
  Tensel: onTensel('auto'),
  'Tensel on wasm': onTensel('wasm'),
  'onnxruntime-web': `import * as ort from 'onnxruntime-web';
ort.env.wasm.numThreads = threads;
const outputs = await (await ort.InferenceSession.create(path)).run({ [name]: new ort.Tensor(data, shape) });`,
  'onnxruntime-node': `import * as ort from 'onnxruntime-node';
const session = await ort.InferenceSession.create(path, { intraOpNumThreads: threads });
const outputs = await session.run({ [name]: new ort.Tensor(data, shape) });`,
};

export async function benchStart(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'tensel-bench-'));
  const path = join(folder, 'model.onnx');
  const rows = CASES.flatMap(({ name, write, threads }) => {
    const { bytes, inputs } = write();
    writeFileSync(path, bytes);
    const runs = Array.from({ length: REPEATS }, () =>
      Object.values(PROGRAMS).map((program) =>
        runInNewProcess<number[]>([PROLOGUE, program, EPILOGUE].join('\n'), [path, Object.keys(inputs)[0], threads]),
      ),
    );
    return Object.keys(PROGRAMS).map((runtime, side) => {
      const [time, memory, first] = [0, 1, 2].map((field) => median(runs.map((round) => round[side][field])));
      const expected = runs[0][0][2];
      if (!(Math.abs(first - expected) < 1e-3)) throw new Error(`the results differ: ${expected} and ${first}`);
      return { Model: name, Threads: String(threads), Runtime: runtime, ms: time, 'Peak MiB': memory };
    });
  });
  rmSync(folder, { recursive: true });
  printTable(`From process start to the first result, median of ${REPEATS}.`, rows);
}
