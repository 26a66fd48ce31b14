// Hands a run's results to the caller, each in the form that was asked for.

import { type GpuAccess, type GpuTensor, untilAborted } from '@tensel/ir/internal';
import type { AnyTensor, Tensor } from '@tensel/ops/internal';
import type { Port } from '../graph.ts';
import type { RunTensor } from '../run-tensor.ts';
import { KeptTensor } from './kept-tensor.ts';

export type AnyOutput = Tensor | GpuTensor | KeptTensor;

export interface OutputForms {
  /** The names of those to keep in the backend. */
  readonly keep: ReadonlySet<string>;
  /** With this, the others become GPU buffers. */
  readonly gpu?: GpuAccess;
}

function discard(output: Tensor | GpuTensor): void {
  if ('buffer' in output) output.buffer.destroy();
}

/** An output that `isFedBack` goes to a stream, and to the caller only if it is kept. */
export async function giveOutputs(
  ports: readonly Port[],
  results: readonly RunTensor[],
  { keep, gpu }: OutputForms,
  isFedBack: (port: Port) => boolean,
  signal?: AbortSignal,
): Promise<Record<string, AnyOutput>> {
  const stays = ports.map((port) => keep.has(port.name) || isFedBack(port));
  // The caller may change an array, so it gets a copy of one that a plan, a kept tensor or another output holds too.
  const held = new Set(results.filter((tensor, index) => stays[index] || tensor.constant || tensor.isBorrowed));
  const give = async (tensor: RunTensor): Promise<Tensor | GpuTensor> => {
    const { dtype, shape } = tensor;
    if (gpu) return { dtype, shape: [...shape], buffer: await gpu.give(tensor.contents, dtype) };
    const isHeld = held.has(tensor);
    held.add(tensor);
    const { data } = await tensor.read();
    return { dtype, shape: [...shape], data: isHeld ? data.slice() : data };
  };
  const giving = results.map((tensor, index) => (stays[index] ? undefined : give(tensor)));
  const given = await untilAborted(Promise.all(giving), signal).catch((error) => {
    for (const output of giving) output?.then(discard, () => {});
    throw error;
  });
  const entries = ports.map(({ name }, index) => [
    name,
    keep.has(name) ? new KeptTensor(results[index]) : given[index],
  ]);
  return Object.fromEntries(entries.filter(([, output]) => output));
}

/** Outputs by name, of which these are kept. */
export type OutputsKeeping<Name extends string> = string extends Name
  ? Record<string, AnyTensor | KeptTensor>
  : Record<Name, KeptTensor> & Record<string, AnyTensor>;
