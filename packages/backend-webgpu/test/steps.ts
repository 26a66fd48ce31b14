// Builds single steps by hand, and runs them on the GPU and on the reference backend.

import { fromHalves, toHalf } from '@tensel/formats';
import {
  createConstant,
  createReferenceBackend,
  createStorage,
  denseView,
  type Format,
  formats,
  type Note,
  type Plan,
  readsOf,
  runPlan,
  type Step,
  type View,
} from '@tensel/ir/internal';
import { operand, sizeOf } from '@tensel/ops/internal';
import { expectClose, near } from '@tensel/testing/compare';
import { expect } from 'vitest';
import { createWebGpuBackend, getDevice, type WebGpuOptions } from '../src/index.ts';
import { Kernel } from '../src/kernels/kernel.ts';
import { Workspace } from '../src/run/workspace.ts';

const values = new WeakMap();
let seed = 1;

export function random() {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return seed / 2 ** 32;
}

interface Source {
  format?: Format;
  constant?: boolean;
  /** Elements before the view. */
  offset?: number;
  /** A list, or a function that draws each. A `Uint16Array` gives the bits of halves. Default: floats from -1 to 1. */
  fill?: ArrayLike<number | bigint> | (() => number | bigint);
}

export function source(
  shape: number[],
  { format = 'f32', constant, offset = 0, fill = () => 2 * random() - 1 }: Source = {},
) {
  const data = new formats[format].array(offset + sizeOf(shape));
  for (let index = offset; index < data.length; index++) {
    const value = typeof fill === 'function' ? fill() : fill[index - offset];
    data[index] = format === 'f16' && !(fill instanceof Uint16Array) ? toHalf(value) : value;
  }
  const storage = createStorage(format, data.length, constant ? createConstant(format, data) : undefined);
  values.set(storage, data);
  return { ...denseView(storage, shape), offset };
}

export const valuesOf = ({ storage }: View) => values.get(storage);

export function target(shape: number[], format: Format = 'f32'): View {
  return denseView(createStorage(format, sizeOf(shape)), shape);
}

/** Draws whole numbers from `-limit` up to `limit`. */
export const whole = (limit: number) => () => Math.floor(random() * 2 * limit) - limit;

export const copy = (input, output) =>
  ({ kind: 'map', inputs: [input], output, expression: operand(0, input.storage.type) }) as const;

export function windowOver([, height, width], { size = [1, 1], stride = [1, 1], dilation = [1, 1], padding = [0, 0] }) {
  const outputSize = [height, width].map(
    (length, axis) =>
      Math.floor((length + 2 * padding[axis] - (size[axis] - 1) * dilation[axis] - 1) / stride[axis]) + 1,
  );
  return { size, stride, dilation, padding, outputSize };
}

/** Arrays of one type. Float32 values are `near`, or with a bound of 0 the same; all others are the same. */
export function expectNear(actual, expected, bound = 1e-5) {
  expect(actual.constructor).toBe(expected.constructor);
  expectClose(actual, expected, bound > 0 && expected instanceof Float32Array ? near(bound) : undefined);
}

interface Comparison extends WebGpuOptions {
  tolerance?: number;
  /** Default: the storage of the last step. */
  outputs?: View[];
  /** The steps that are expected to leave the GPU, by index. */
  onCpu?: number[];
}

/** Returns the notes. */
export async function expectAsReference(given: Step | Step[], options: Comparison = {}) {
  const steps = [given]
    .flat()
    .map((step, index) => ({ ...step, origins: [{ name: `${index}`, operator: step.kind }] }));
  const { tolerance, onCpu = [], outputs = [steps[steps.length - 1].output] } = options;
  const read = new Set(steps.flatMap((step) => [...readsOf(step), step.output]).map(({ storage }) => storage));
  const inputs = [...read].filter((storage) => !storage.constant && values.has(storage));
  const plan: Plan = { inputs, outputs: outputs.map(({ storage }) => storage), steps };
  const notes: Note[] = [];
  const results = [];
  for (const backend of [await createWebGpuBackend(options), createReferenceBackend()]) {
    const program = await backend.compile(plan, (note) => notes.push(note));
    try {
      results.push(
        await program.run(
          inputs.map((storage) => values.get(storage).slice()),
          {},
        ),
      );
    } finally {
      program.dispose();
      await backend.dispose();
    }
  }
  for (const [index, { storage }] of outputs.entries()) {
    // With a tolerance of 0, halves are compared by their bits.
    const comparable = storage.format === 'f16' && tolerance !== 0 ? fromHalves : (data) => data;
    expectNear(comparable(results[0][index]), comparable(results[1][index]), tolerance);
  }
  expect(notes.map(({ node }) => Number(node))).toEqual(onCpu);
  return notes;
}

/** Runs one step on the dispatches that `write` gives, where the backend would choose them only at large sizes. */
export async function expectKernelAsReference(step, write, tolerance: number, hasPackedDot = true) {
  const device = await getDevice();
  const inputs = [...new Set(readsOf(step).map(({ storage }) => storage))].filter(({ constant }) => !constant);
  const plan = { inputs, outputs: [step.output.storage], steps: [{ ...step, origins: [] }] };
  const context = {
    usesHalves: false,
    hasPackedDot,
    status: createStorage('i32', 1),
    inputs: new Set(inputs),
    steps: plan.steps,
    groupSize: 256,
    mostBytes: Infinity,
  };
  const workspace = new Workspace(device);
  const program = await workspace.compile({
    plan,
    steps: [{ dispatches: write(new Kernel(context, 0)) }],
    status: context.status,
  });
  const given = inputs.map((storage) => valuesOf({ storage }));
  const [actual] = await workspace.run(program, given, {});
  workspace.free(program);
  await workspace.dispose();
  expectNear(actual, (await runPlan(plan, given, {}))[0], tolerance);
}
