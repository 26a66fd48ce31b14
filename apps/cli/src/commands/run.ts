import { join } from 'node:path';
import { textsOf } from '@tensel/graph/internal';
import { formatShape, quote, type Scalar, widen } from '@tensel/ops/internal';
import { load, type PortInfo, type Tensor } from 'tensel';
import { backendOptionsOf, UsageError } from '../arguments.ts';
import { distinctNames, protectInputs, save } from '../files.ts';
import { filesFor, type InputOptions, readInputs } from '../models/inputs.ts';
import { writeNpy } from '../npy.ts';
import { milliseconds, printJson, printNotes, printTable } from '../terminal.ts';

interface RunOptions extends InputOptions {
  output?: string;
  tensor?: string[];
}

const SHOWN_VALUES = 6;

function pathsFor(names: readonly string[], output: string | undefined): string[] {
  if (output === undefined) return [];
  if (/\.npy$/i.test(output)) {
    if (names.length > 1) throw new UsageError(`the model has ${names.length} outputs, so --output takes a folder`);
    return [output];
  }
  // A tensor's name may be anything, a path included.
  const safe = names.map((name) => name.replace(/[^\p{L}\p{N}_.-]|^\./gu, '_').slice(0, 60) || '_');
  return distinctNames(safe).map((name) => join(output, `${name}.npy`));
}

/** What JSON has no number for becomes a string: NaN, the infinities, and integers past 2^53. */
function toJson(value: Scalar): number | string {
  const number = Number(value);
  return (typeof value === 'bigint' ? Number.isSafeInteger(number) : Number.isFinite(number)) ? number : String(value);
}

function valuesOf(tensor: Tensor): ArrayLike<Scalar> {
  return widen(tensor).data;
}

function preview(tensor: Tensor, port: PortInfo): string {
  const { labels } = port;
  const texts = textsOf(port);
  const first = valuesOf({ ...tensor, data: tensor.data.subarray(0, SHOWN_VALUES) });
  const shown = Array.from(first, (value, index) => {
    const number = typeof value === 'bigint' || Number.isInteger(value) ? value : Number(value.toPrecision(5));
    if (texts) return quote(texts[Number(value)]);
    return labels ? `${labels[index % labels.length]}=${number}` : number;
  });
  return [...shown, ...(tensor.data.length > SHOWN_VALUES ? ['…'] : [])].join(' ');
}

/** A file holds the indices of text, so its entry keeps the labels. */
function entryOf(tensor: Tensor, port: PortInfo, file: string | undefined): object {
  const { dtype, shape } = tensor;
  const { labels } = port;
  if (file) return { dtype, shape, file, labels };
  const texts = textsOf(port);
  if (!texts) return { dtype, shape, data: Array.from(valuesOf(tensor), toJson), labels };
  return { dtype: 'string', shape, data: Array.from(valuesOf(tensor), (index) => texts[Number(index)]) };
}

export async function run(file: string, options: RunOptions): Promise<void> {
  await using model = await load(file, { ...backendOptionsOf(options), outputs: options.tensor });
  const names = model.outputs.map(({ name }) => name);
  const paths = pathsFor(names, options.output);
  protectInputs([file, ...filesFor(model.inputs, options).values()], paths);
  const inputs = await readInputs(model.inputs, options);
  const start = performance.now();
  const outputs = await model.run(inputs);
  const time = performance.now() - start;
  const tensors = names.map((name) => outputs[name]);
  for (const [index, path] of paths.entries()) await save(path, writeNpy(tensors[index]));

  printNotes(model.notes);
  if (options.json) {
    const entries = model.outputs.map((port, index) => [port.name, entryOf(tensors[index], port, paths[index])]);
    printJson({ file, backend: model.backend, milliseconds: time, outputs: Object.fromEntries(entries) });
    return;
  }
  const rows = tensors.map((tensor, index) => [
    names[index],
    tensor.dtype,
    formatShape(tensor.shape),
    paths[index] ?? preview(tensor, model.outputs[index]),
  ]);
  printTable(`Outputs (${model.backend}, ${milliseconds(time)})`, rows);
}
