// Operators that see tensors as flat runs of elements, and work on strided regions of them.

import { broadcastTo, copyStep, isDense, memoryOrder, permute } from '@tensel/ir/internal';
import {
  denseStrides,
  formatShape,
  indicesTo,
  invalidInput,
  type Shape,
  sizeOf,
  unsupported,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { gather, scatter } from '../indexing.ts';
import { alongAxis, expand } from '../layout.ts';
import { matmul } from '../matmul.ts';
import { checkUnrolling, type Implementations } from '../operator.ts';
import { countTo } from '../positions.ts';
import type { Command, Looping, LoopOperand, Placement, Rastering, regionSignatures } from './signatures/regions.ts';

/** A region of a dense value, which it must not leave. */
function regionOf(flat: TensorView, shape: Shape, { offset, strides }: Placement): TensorView {
  const reach = (pick: (a: number, b: number) => number): number =>
    shape.reduce((sum, size, axis) => sum + pick(0, (size - 1) * strides[axis]), offset);
  const isInside = sizeOf(shape) === 0 || (reach(Math.min) >= 0 && reach(Math.max) < sizeOf(flat.shape));
  if (strides.length !== shape.length || !isInside) {
    invalidInput(`a region of size ${formatShape(shape)} at ${offset} leaves its tensor ${formatShape(flat.shape)}`);
  }
  return expand({ ...flat, shape, strides, offset: flat.offset + offset }, shape);
}

/** Whether no two elements of the view are the same. */
function isInjective(view: TensorView): boolean {
  let reach = 0;
  return memoryOrder(view)
    .reverse()
    .every((axis) => {
      const isBeyond = view.shape[axis] < 2 || Math.abs(view.strides[axis]) > reach;
      reach += (view.shape[axis] - 1) * Math.abs(view.strides[axis]);
      return isBeyond;
    });
}

/** `base` with each value written, in order, to its region. */
function overwrite(plan: Lowering, base: TensorView, writes: readonly [TensorView, Placement][]): TensorView {
  const result = plan.allocate(base.dtype, base.shape);
  const targets = writes.map(([value, placement]) => regionOf(result, value.shape, placement));
  if (writes.length === 1 && sizeOf(targets[0].shape) === sizeOf(base.shape)) {
    const order = memoryOrder(targets[0]);
    if (isDense(permute(targets[0], order))) return plan.reshape(permute(writes[0][0], order), base.shape);
  }
  plan.emitAll([copyStep(base, result), ...writes.map(([value], index) => copyStep(value, targets[index]))]);
  return result;
}

function raster(plan: Lowering, inputs: TensorView[], { shape, regions }: Rastering): TensorView {
  const { dtype } = inputs[0];
  const flats = new Map([...new Set(inputs)].map((input) => [input, plan.dense(plan.cast(input, dtype))]));
  const writes = regions.map(({ size, source, target }, index): [TensorView, Placement] => [
    regionOf(flats.get(inputs[index]) as TensorView, size, source),
    target,
  ]);
  return overwrite(plan, plan.filled(dtype, shape, 0), writes);
}

const SCATTERING = { add: 'sum', sub: 'sum', mul: 'product', larger: 'max', smaller: 'min' } as const;

/** Runs one command for `count` iterations at once, from iteration `first` on, and puts a new target among the tensors. */
function runCommand(plan: Lowering, tensors: TensorView[], command: Command, first: number, count: number): void {
  const { work, size, operands, combine } = command;
  // A matrix lacks one of the three axes of a product, and a bias two.
  const shapeOf = (place: number): number[] => [
    count,
    ...size.map((length, axis) =>
      work === 'matmul' && ![[0, 2], [0, 1], [1, 2], [2]][place].includes(axis) ? 1 : length,
    ),
  ];
  const placementOf = ({ offset, strides, step }: LoopOperand): Placement => ({
    offset: offset + first * step,
    strides: [step, ...strides],
  });
  const placesOf = (operand: LoopOperand, shape: Shape): TensorView => {
    const { offset, strides } = placementOf(operand);
    const listed = operand.turnsFrom === undefined ? undefined : tensors[operand.turnsFrom];
    const terms = shape.map((length, axis) => {
      const along =
        listed && axis === 0
          ? regionOf(plan.dense(plan.cast(listed, 'int32')), [count], { offset: first, strides: [1] })
          : countTo(plan, length);
      return plan.map('mul', alongAxis(plan, along, axis, shape.length), plan.filled('int32', [], strides[axis]));
    });
    return terms.reduce((a, b) => plan.map('add', a, b), plan.filled('int32', shape, listed ? operand.offset : offset));
  };
  const flatOf = ({ tensor }: LoopOperand): TensorView =>
    plan.denseAs(tensors[tensor], [sizeOf(tensors[tensor].shape)]);
  const read = (place: number): TensorView => {
    const [operand, shape] = [operands[place], shapeOf(place)];
    if (operand.turnsFrom === undefined) return regionOf(flatOf(operand), shape, placementOf(operand));
    return gather(plan, flatOf(operand), placesOf(operand, shape), 0);
  };

  const [target] = operands;
  const base = tensors[target.tensor];
  const shape = shapeOf(0);
  const sources = indicesTo(operands.length).slice(1).map(read);
  let [value] = sources;
  if (work === 'matmul') {
    const [rows, depth, columns] = size;
    const [a, b] = [plan.reshape(value, [count, rows, depth]), plan.reshape(sources[1], [count, depth, columns])];
    value = plan.reshape(matmul(plan, a, b), shape);
    if (sources[2]) value = plan.map('add', value, sources[2]);
  } else if (work !== 'copy') value = plan.map(work, ...sources);
  value = broadcastTo(plan.cast(value, base.dtype), shape);

  const flat = { ...base, strides: denseStrides(base.shape) };
  if (target.turnsFrom === undefined && isInjective(regionOf(flat, shape, placementOf(target)))) {
    const joined = combine ? plan.cast(plan.map(combine, read(0), value), base.dtype) : value;
    tensors[target.tensor] = overwrite(plan, base, [[joined, placementOf(target)]]);
    return;
  }
  const operation = combine ? SCATTERING[combine as keyof typeof SCATTERING] : 'replace';
  if (!operation) unsupported(`a loop that joins overlapping regions by ${combine}`);
  const updates = combine === 'sub' ? plan.map('neg', value) : value;
  tensors[target.tensor] = scatter(plan, base, placesOf(target, shape), [], updates, operation);
}

function regionLoop(
  plan: Lowering,
  inputs: TensorView[],
  { setup, commands, turns: iterations, isParallel }: Looping,
): TensorView[] {
  const tensors = [...inputs];
  for (const command of setup) runCommand(plan, tensors, command, 0, 1);
  const readsOwnTarget = ({ operands: [target, ...sources] }: Command): boolean =>
    sources.some(({ tensor }) => tensor === target.tensor);
  // A lone command can take all its iterations at once, since overlapping writes keep their order.
  const together = isParallel || (commands.length === 1 && !readsOwnTarget(commands[0])) ? iterations : 1;
  checkUnrolling((iterations / together) * Math.max(1, commands.length), 'commands of a loop');
  for (let first = 0; first < iterations; first += together) {
    for (const command of commands) runCommand(plan, tensors, command, first, together);
  }
  return tensors;
}

export const regionOperators: Implementations<typeof regionSignatures> = {
  raster: { lower: raster },
  regionLoop: { lower: regionLoop },
};
