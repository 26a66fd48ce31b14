// Long use and large models: memory must stay flat, and cost must follow size.
import { readFile } from 'node:fs/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { load, type Model, type TensorInput } from 'tensel';
import { ocrModels } from '../models.ts';
import { printTable, ratio } from '../table.ts';
import { timeOnce } from '../timing.ts';

const CYCLES = 1000;
const CHECKPOINT = 250;

const grey = (...shape: number[]): { x: TensorInput } => ({
  x: { shape, data: new Float32Array(shape.reduce((a, b) => a * b)).fill(0.5) },
});

async function residentAlong(
  name: string,
  cycle: (index: number) => Promise<unknown>,
): Promise<Record<string, string | number>> {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const row: Record<string, string | number> = { Work: name };
  for (let index = 1; index <= CYCLES; index++) {
    await cycle(index);
    if (index % CHECKPOINT !== 0) continue;
    collect();
    row[`After ${index}`] = process.memoryUsage.rss() / 2 ** 20;
  }
  return row;
}

async function runOnce(bytes: Uint8Array, inputs: Parameters<Model['run']>[0]): Promise<void> {
  const model = await load(bytes, { backend: 'cpu', threads: 2 });
  await model.run(inputs);
  await model.dispose();
}

function chainOf(nodes: number): Uint8Array {
  const writer = new OnnxWriter();
  let value = writer.input('x', 'float32', [8, 8]);
  for (let index = 0; index < nodes; index++)
    value = writer.node(['Softmax', 'Relu', 'Transpose', 'Neg'][index % 4], [value]);
  writer.output(value, 'float32');
  return writer.bytes();
}

export async function benchEndurance(): Promise<void> {
  const bytes = await readFile(ocrModels.classifier);
  const cycles = await residentAlong('Load, run and dispose', () => runOnce(bytes, grey(1, 3, 48, 192)));
  const model = await load(bytes, { backend: 'cpu', threads: 2 });
  const sizes = await residentAlong('A new input size', (index) => model.run(grey(1, 3, 48, 1100 - index)));
  await model.dispose();
  printTable('Resident MiB with the OCR classifier.', [cycles, sizes]);

  const times: number[] = [];
  const counts = [1000, 10_000, 100_000];
  for (const chain of counts.map(chainOf)) times.push(await timeOnce(() => runOnce(chain, grey(8, 8))));
  const rows = counts.map((count, index) => ({
    Nodes: String(count),
    ms: times[index],
    'Against a tenth': index === 0 ? '' : ratio(times[index] / times[index - 1]),
  }));
  printTable('Loading and running a chain of nodes once.', rows);
}
