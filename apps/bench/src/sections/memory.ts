// The resident memory that large models take, each in a process of its own.
import { stat } from 'node:fs/promises';
import { type Architecture, builderUrl, toleranceOf, withArchitectures } from '../architectures.ts';
import { runInNewProcess } from '../process.ts';
import { relativeDifference } from '../race.ts';
import { figure, printTable } from '../table.ts';

const FLOAT_MODELS = ['minilm-f32', 'smollm-f32'];
const THREADS = 2;
const RUNS = 3;

/** The targets are multiples of the file, plus the megabytes that Node and the engine take without a model. */
const TARGET = { peak: 2.2, kept: 1.4, plus: 130 };

interface Measurement {
  peak: number;
  kept: number;
  /** The first values of the first output. */
  sample: number[];
}

const PROLOGUE = `const [builder, { path, inputs: described }, threads, runs] = args;
const { tensor } = await import(builder);
const inputs = described.map((input, seed) => [input.name, tensor(input, seed)]);`;

const peerProgram = (name: string): string => `import * as ort from '${name}';
ort.env.wasm.numThreads = threads;
const session = await ort.InferenceSession.create(path, { intraOpNumThreads: threads, logSeverityLevel: 3 });
const feeds = inputs.map(([name, { dtype, data, shape }]) => [name, new ort.Tensor(dtype, data, shape)]);
const run = async () => (await session.run(Object.fromEntries(feeds)))[session.outputNames[0]];`;

const PROGRAMS = {
  Tensel: `import { load } from 'tensel';
const model = await load(path, { backend: 'cpu', threads });
const run = async () => (await model.run(Object.fromEntries(inputs)))[model.outputs[0].name];`,
  'onnxruntime-node': peerProgram('onnxruntime-node'),
  'onnxruntime-web': peerProgram('onnxruntime-web'),
};

// V8 frees an array's memory on another thread, some time after the collection. The last run keeps the model alive.
const EPILOGUE = `for (let count = 0; count < runs; count++) await run();
for (let count = 0; count < 3; count++) {
  gc();
  await new Promise((resolve) => setTimeout(resolve, 100));
}
const [peak, kept] = [await peakResidentBytes(), process.memoryUsage.rss()];
console.log(JSON.stringify({ peak, kept, sample: [...(await run()).data.subarray(0, 1000)] }));`;

async function measureModel(name: string, model: Architecture): Promise<Record<string, string | number>[]> {
  const file = (await stat(model.path)).size / 1e6;
  const measurements = Object.values(PROGRAMS).map((program) =>
    runInNewProcess<Measurement>(
      [PROLOGUE, program, EPILOGUE].join('\n'),
      [builderUrl(), model, THREADS, RUNS],
      ['--expose-gc'],
    ),
  );
  return Object.keys(PROGRAMS).map((runtime, index) => {
    const { peak, kept, sample } = measurements[index];
    const difference = relativeDifference(measurements[0].sample, sample);
    if (!(difference <= toleranceOf(name)))
      throw new Error(`${name} differs from ${runtime}'s result by ${difference}`);
    const verdict = (bytes: number, multiple: number): string => {
      const target = multiple * file + TARGET.plus;
      return runtime === 'Tensel' ? `${figure(target)}, ${bytes / 1e6 <= target ? 'met' : 'missed'}` : '';
    };
    return {
      Model: name,
      File: file,
      Runtime: runtime,
      Peak: peak / 1e6,
      'Target for the peak': verdict(peak, TARGET.peak),
      Kept: kept / 1e6,
      'Target for what is kept': verdict(kept, TARGET.kept),
    };
  });
}

export function benchMemory(models = FLOAT_MODELS): Promise<void> {
  return withArchitectures(async (builder, folder) => {
    const rows = [];
    for (const name of models) rows.push(...(await measureModel(name, builder.build(name, folder))));
    const title = [
      `Resident MB of a new process on ${THREADS} threads: its peak, and what it keeps after ${RUNS} runs and a collection.`,
      `The targets are ${TARGET.peak} and ${TARGET.kept} times the file, plus ${TARGET.plus} MB.`,
    ];
    printTable(title.join('\n'), rows);
  });
}
