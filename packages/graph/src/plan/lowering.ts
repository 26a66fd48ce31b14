// What operators lower themselves with. A value is a strided view, so layouts need no pass of their own:
// a convolution gives a channels-last storage seen as NCHW, and element-wise work keeps the order that it finds.
import {
  broadcastShapes,
  broadcastTo,
  bytesOf,
  castExpression,
  checkShape,
  createView,
  type DType,
  denseStrides,
  type ElementwiseName,
  type Expression,
  formatShape,
  indicesTo,
  invalidInput,
  invertOrder,
  isDense,
  isWhole,
  literal,
  type MapStep,
  memoryOrder,
  operand,
  permute,
  readsOf,
  remember,
  restride,
  resultDType,
  rowExpression,
  runStep,
  type Scalar,
  type Shape,
  type Step,
  type Storage,
  sameShape,
  scalarTypes,
  sharedDType,
  sizeOf,
  takesEpilogue,
  type View,
  type WideArray,
  type WideTensor,
  wideArrayTypes,
  wideTensor,
} from '@tensel/ops/internal';
import type { Origin } from '../graph.ts';
import { flopsOf } from './cost.ts';
import type { AnyStep, PlannedStep } from './plan.ts';
import { reshapeOrder } from './reshape-order.ts';

export interface Value extends View {
  readonly dtype: DType;
}

// Rearranged weights are kept, so that every plan of a model names the same array and backends pack it once.
const rearranged = new WeakMap<WideArray, Map<string, WideArray>>();

const weightValues = new WeakMap<WideTensor, Value>();
const weightStorages = new WeakSet<Storage>();

/** Larger products are left to the backend even if their operands are known: the reference is a hundred times slower. */
const MAX_FOLDED_FLOPS = 2 ** 22;

const isKnown = ({ storage }: View): boolean => storage.data !== undefined;

function foldsAtOnce(step: Step): boolean {
  if (!step.inputs.every(isKnown)) return !hasWork(step);
  return !takesEpilogue(step) || (readsOf(step).every(isKnown) && flopsOf(step) <= MAX_FOLDED_FLOPS);
}

const hasWork = (step: Step): boolean => sizeOf(step.output.shape) > 0;

/** A step that copies `source` into `target`, walking in the target's memory order. */
export function copyStep(source: View, target: View): MapStep {
  const order = memoryOrder(target);
  const inputs = [permute(broadcastTo(source, target.shape), order)];
  return { kind: 'map', inputs, output: permute(target, order), expression: operand(0, source.storage.type) };
}

/** How many elements it tells apart, with a constant just below an equal that is made at run time. */
function extentOf({ shape, strides, storage }: View): number {
  let extent = 1;
  for (let axis = 0; axis < shape.length; axis++) if (strides[axis] !== 0) extent *= shape[axis];
  return storage.data ? extent - 0.5 : extent;
}

/** The order for a result that is computed from these views: that of the largest one made at run time. */
export function preferredOrder(views: readonly View[]): number[] {
  const lead = views.reduce((best, view) => (extentOf(view) > extentOf(best) ? view : best));
  const isRepeated = lead.shape.some((size, axis) => size > 1 && lead.strides[axis] === 0);
  return isRepeated ? indicesTo(lead.shape.length) : memoryOrder(lead);
}

export class Lowering {
  readonly steps: AnyStep[] = [];
  /** Of the steps that are emitted next. */
  origins: readonly Origin[] = [];
  readonly #reveal: (storage: Storage) => void;

  /** `reveal` gives `data` to a storage that an operator has to read, or throws. `repeats` is the backend's. */
  constructor(
    reveal: (storage: Storage) => void,
    readonly repeats = false,
  ) {
    this.#reveal = reveal;
  }

  /** A value known at planning, which may differ from plan to plan. */
  constant({ dtype, shape, data }: WideTensor): Value {
    return createView({ type: scalarTypes[dtype], length: data.length, data }, shape, denseStrides(shape), 0, dtype);
  }

  /** A constant of the model itself. Its scalars are written into the generated code. */
  weight(tensor: WideTensor): Value {
    let value = weightValues.get(tensor);
    if (!value) {
      value = this.constant(tensor);
      weightValues.set(tensor, value);
      weightStorages.add(value.storage);
    }
    return value;
  }

  vector(dtype: DType, values: ArrayLike<Scalar>): Value {
    return this.constant(wideTensor(dtype, [values.length], values));
  }

  /** One value, repeated at no cost. */
  filled(dtype: DType, shape: Shape, value: Scalar): Value {
    checkShape(shape, bytesOf(scalarTypes[dtype]));
    return broadcastTo(this.constant(wideTensor(dtype, [], [value])), shape);
  }

  /** The contents of one of the operator's own inputs. The plan is then kept for those contents only. */
  read(value: Value): WideTensor {
    if (!value.storage.data) this.#reveal(value.storage);
    const { dtype, shape, storage, offset } = this.dense(value);
    const data = storage.data as WideArray;
    const size = sizeOf(shape);
    return { dtype, shape, data: size === data.length ? data : data.subarray(offset, offset + size) };
  }

  numbers(value: Value): number[] {
    return Array.from(this.read(value).data as ArrayLike<Scalar>, Number);
  }

  number(value: Value): number {
    if (sizeOf(value.shape) !== 1) invalidInput(`one value is expected, not shape ${formatShape(value.shape)}`);
    return this.numbers(value)[0];
  }

  /** A new value for steps to write. `order` lists its axes from the outermost in memory. */
  allocate(dtype: DType, shape: Shape, order?: readonly number[]): Value {
    const type = scalarTypes[dtype];
    checkShape(shape, bytesOf(type));
    const strides = shape.slice();
    let length = 1;
    for (let place = shape.length - 1; place >= 0; place--) {
      const axis = order ? order[place] : place;
      strides[axis] = length;
      length *= shape[axis];
    }
    return createView({ type, length, data: undefined }, shape, strides, 0, dtype);
  }

  /** Adds all the steps that write one new storage. They run at once if all that they read is known. */
  emit(...steps: Step[]): void {
    this.emitAll(steps);
  }

  emitAll(steps: readonly Step[]): void {
    const { storage } = steps[0].output;
    const folds = steps.every(foldsAtOnce);
    if (folds) storage.data = new wideArrayTypes[storage.type](storage.length);
    for (let index = 0; index < steps.length; index++) {
      const step = steps[index] as PlannedStep;
      if (!hasWork(step)) continue;
      step.origins = this.origins;
      if (folds) runStep(step, (known) => known.data as WideArray);
      else this.steps.push(step);
    }
  }

  /** A copy in a storage of its own, in row-major order. */
  copy(value: Value): Value {
    const result = this.allocate(value.dtype, value.shape);
    const { data } = value.storage;
    if (!data || !weightStorages.has(value.storage)) {
      this.emit(copyStep(value, result));
      return result;
    }
    const copies = rearranged.get(data) ?? new Map<string, WideArray>();
    const key = `${value.shape} ${value.strides} ${value.offset}`;
    result.storage.data = copies.get(key);
    if (!result.storage.data) this.emit(copyStep(value, result));
    rearranged.set(data, copies.set(key, result.storage.data as WideArray));
    weightStorages.add(result.storage);
    return result;
  }

  dense(value: Value): Value {
    return isDense(value) ? value : this.copy(value);
  }

  whole(value: Value): Value {
    return isWhole(value) ? value : this.copy(value);
  }

  /** The value made dense under another shape, as most primitives want their inputs. */
  denseAs(value: Value, shape: Shape): Value {
    return this.reshape(this.dense(value), shape);
  }

  reshape(value: Value, shape: Shape): Value {
    if (sameShape(shape, value.shape)) return value;
    checkShape(shape, 0);
    if (sizeOf(shape) !== sizeOf(value.shape)) {
      invalidInput(`shape ${formatShape(value.shape)} cannot be reshaped to ${formatShape(shape)}`);
    }
    const view = restride(value, shape);
    if (view) return view;
    const order = value.storage.data ? indicesTo(value.shape.length) : reshapeOrder(value, shape);
    return restride(permute(this.copy(permute(value, order)), invertOrder(order)), shape) as Value;
  }

  /** Element-wise work with broadcasting. `build` gets one expression for each value and returns one of type `dtype`. */
  compute(dtype: DType, values: readonly Value[], build: (...operands: Expression[]) => Expression): Value {
    const shape = broadcastShapes(values.map((value) => value.shape));
    const views = values.map((value) => broadcastTo(value, shape));
    const order = preferredOrder(views);
    const inputs: View[] = [];
    const operands = views.map((view, index) => {
      const { type, data } = view.storage;
      const isLiteral = data && sizeOf(values[index].shape) === 1 && weightStorages.has(view.storage);
      if (isLiteral) return literal(data[view.offset], type);
      return operand(inputs.push(permute(view, order)) - 1, type);
    });
    const result = this.allocate(dtype, shape, order);
    this.emit({ kind: 'map', inputs, output: permute(result, order), expression: build(...operands) });
    if (inputs.length === 0) weightStorages.add(result.storage);
    return result;
  }

  /** A row of the expression table. Numbers go into the generated code: use `filled` for one that follows a shape. */
  map(name: ElementwiseName, ...operands: (Value | number)[]): Value {
    const shared = sharedDType(
      name,
      operands.map((item) => (typeof item === 'number' ? undefined : item.dtype)),
    );
    const values = operands.map((item) =>
      typeof item === 'number'
        ? this.weight(remember([Lowering, shared, item], () => wideTensor(shared, [], [item])))
        : item,
    );
    return this.compute(resultDType(name, shared), values, (...terms) => rowExpression(name, shared, terms));
  }

  cast(value: Value, dtype: DType): Value {
    if (value.dtype === dtype) return value;
    const isWidening = (dtype === 'float32' || dtype === 'int32') && scalarTypes[dtype] === value.storage.type;
    return isWidening ? { ...value, dtype } : this.compute(dtype, [value], (x) => castExpression(x, dtype));
  }
}
