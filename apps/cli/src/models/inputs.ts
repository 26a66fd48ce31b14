// A model's inputs, from the files that the user names or else from noise.
import { existsSync } from 'node:fs';
import { formatShape, messageOf } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Pixels } from '@tensel/sampler';
import { type Input, TenselError, type TensorInfo } from 'tensel';
import { readBytes } from 'tensel/internal';
import { type Assignment, type CommonOptions, UsageError } from '../arguments.ts';
import { isNpy, readNpy } from '../npy.ts';
import { printNote } from '../terminal.ts';
import { convert } from './convert.ts';
import { assumedShape, noise } from './noise.ts';

export interface InputOptions extends CommonOptions, Pick<PictureToTensorOptions, 'size' | 'mean' | 'scale'> {
  input?: string[];
  shape?: Assignment<number[]>[];
  bgr?: boolean;
}

function byName<Value>(ports: readonly TensorInfo[], assignments: readonly Assignment<Value>[]): Map<string, Value> {
  const known = `the model takes ${ports.map(({ name }) => JSON.stringify(name)).join(', ') || 'none'}`;
  const values = new Map<string, Value>();
  for (const { name = ports.length === 1 ? ports[0].name : undefined, value } of assignments) {
    if (name === undefined) throw new UsageError(`say which input "${value}" is for, as NAME=...; ${known}`);
    if (values.has(name)) throw new UsageError(`input ${JSON.stringify(name)} is given twice`);
    if (!ports.some((port) => port.name === name)) {
      throw new TenselError('invalid-input', `there is no input ${JSON.stringify(name)}; ${known}`);
    }
    values.set(name, value);
  }
  return values;
}

/** The file for each input that has one. Both a name and a path may hold `=`, so the model's names go first, then files. */
export function filesFor(ports: readonly TensorInfo[], { input = [] }: InputOptions): Map<string, string> {
  const assignments = input.map((text) => {
    const known = ports.find((port) => text.startsWith(`${port.name}=`))?.name;
    const name = known ?? (existsSync(text) ? undefined : /^([^=/\\]+)=/.exec(text)?.[1]);
    return { name, value: name === undefined ? text : text.slice(name.length + 1) };
  });
  return byName(ports, assignments);
}

/** Whatever is no .npy file comes here, a table of numbers too. */
async function decodeInput(file: string, bytes: Uint8Array): Promise<Pixels> {
  const { readPicture } = await import('../pictures.ts');
  return readPicture(file, bytes).catch((error) => {
    if (!(error instanceof TenselError && error.code === 'invalid-input')) throw error;
    throw new TenselError(error.code, `an input is a .npy file or a picture: ${error.message}`, { cause: error });
  });
}

async function readInput(port: TensorInfo, file: string, { size, mean, scale, bgr }: InputOptions): Promise<Input> {
  const bytes = await readBytes(file, {});
  try {
    if (!isNpy(bytes) && !/\.np[yz]$/i.test(file)) {
      const picture = await decodeInput(file, bytes);
      const hasAlpha = port.shape?.[1] === 4 || port.shape?.[3] === 4;
      const channels = hasAlpha ? 'bgra' : 'bgr';
      return {
        picture,
        size,
        mean,
        scale,
        channels: bgr ? channels : undefined,
        background: hasAlpha ? undefined : 255,
      };
    }
    const tensor = readNpy(bytes);
    if (tensor.dtype === port.dtype) return tensor;
    const converted = convert(tensor, port.dtype);
    printNote(`${file} is converted from ${tensor.dtype} to ${port.dtype}`);
    return converted;
  } catch (error) {
    if (!(error instanceof TenselError)) throw error;
    throw new TenselError(error.code, `input ${JSON.stringify(port.name)}, ${file}: ${error.message}`, {
      cause: error,
    });
  }
}

export async function readInputs(ports: readonly TensorInfo[], options: InputOptions): Promise<Record<string, Input>> {
  const files = filesFor(ports, options);
  const entries: [string, Input][] = [];
  for (const port of ports) {
    const file = files.get(port.name);
    if (file !== undefined) entries.push([port.name, await readInput(port, file, options)]);
  }
  return Object.fromEntries(entries);
}

/** MNN and old TFLite files write a scalar and an unknown shape alike. */
function trialShape({ shape }: TensorInfo): number[] {
  return assumedShape(shape ?? []);
}

export interface TrialInputs {
  inputs: Record<string, Input>;
  /** The shapes of those that are noise. */
  shapes: Record<string, number[]>;
  /** Awaits work on the inputs. If it fails where sizes were assumed, the error says so. */
  attempt<Result>(work: Promise<Result>): Promise<Result>;
}

/** The inputs that were given, and noise for the others. */
export async function trialInputs(ports: readonly TensorInfo[], options: InputOptions): Promise<TrialInputs> {
  const given = await readInputs(ports, options);
  const chosen = byName(ports, options.shape ?? []);
  const rest = ports.filter(({ name }) => !Object.hasOwn(given, name));
  const shapes = Object.fromEntries(rest.map((port) => [port.name, chosen.get(port.name) ?? trialShape(port)]));
  const noises = rest.map((port, index) => [port.name, noise(port, shapes[port.name], index + 1)]);
  const isAssumed = rest.some(({ name, shape }) => !chosen.has(name) && (shape?.includes(null) ?? true));
  const explain = (error: unknown): never => {
    if (!isAssumed || !(error instanceof TenselError && error.code === 'invalid-input')) throw error;
    const hint = `${describeShapes(shapes)} was assumed: give --shape`;
    throw new TenselError(error.code, `${messageOf(error)} (${hint})`, { cause: error });
  };
  return { inputs: { ...given, ...Object.fromEntries(noises) }, shapes, attempt: (work) => work.catch(explain) };
}

export function describeShapes(shapes: Record<string, number[]>): string {
  return Object.entries(shapes)
    .map(([name, shape]) => `${name} ${formatShape(shape)}`)
    .join(', ');
}
