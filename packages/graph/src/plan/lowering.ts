// What operators lower themselves with. A value is a strided view, so layouts need no pass of their own:
// a convolution gives a channels-last storage seen as NCHW, and element-wise work keeps the order that it finds.
import {
  type AnyStep,
  type AppendStep,
  broadcastTo,
  type Constant,
  constantStorage,
  copyStep,
  createConstant,
  createStorage,
  createView,
  denseCopy,
  dtypeFormats,
  type Format,
  flopsOf,
  formats,
  invertOrder,
  isDense,
  memoryOrder,
  type Origin,
  permute,
  type RepeatStep,
  readsOf,
  restride,
  runStep,
  type Step,
  type Storage,
  type View,
  widenElements,
} from '@tensel/ir/internal';
import {
  broadcastShapes,
  bytesOf,
  castExpression,
  checkShape,
  type DType,
  denseStrides,
  type ElementwiseName,
  type Expression,
  formatShape,
  indicesTo,
  invalidInput,
  literal,
  operand,
  resultDType,
  rowExpression,
  type Scalar,
  type Shape,
  sameShape,
  scalarTypes,
  sharedDType,
  sizeOf,
  TenselError,
  type WideTensor,
  wideTensor,
} from '@tensel/ops/internal';
import type { FixedConstants } from './fixed-constants.ts';
import { reshapeOrder } from './reshape-order.ts';

const LONGEST_LIST = 2 ** 22;

/** A tensor during planning. Its storage may be wider than its dtype, or narrower after a cast that widens. */
export interface TensorView extends View {
  readonly dtype: DType;
}

export interface LoweringOptions {
  /** Work on known values is done at once up to this many operations. More is left in the steps. */
  readonly foldLimit: number;
  /** Without them, as at load, nothing counts as fixed. */
  readonly fixed?: FixedConstants;
  /** Whether the backend takes a `RepeatStep`. */
  readonly repeats?: boolean;
}

export function tensorView(dtype: DType, shape: Shape, storage: Storage): TensorView {
  return createView(storage, shape, denseStrides(shape), 0, dtype);
}

/** Reading any of a quantised constant decodes it all. */
const isAtHand = ({ storage }: View): boolean => storage.constant !== undefined && !storage.constant.quantization;
const hasWork = (step: Step): boolean => sizeOf(step.output.shape) > 0;

function fold(steps: readonly Step[], output: Storage): Constant {
  const data = new formats[output.format].array(output.length);
  for (const step of steps) runStep(step, (storage) => storage.constant?.read() ?? data);
  return createConstant(output.format, data);
}

/** How many elements it tells apart, with a constant just below an equal that is made at run time. */
function extentOf({ shape, strides, storage }: View): number {
  let extent = 1;
  for (let axis = 0; axis < shape.length; axis++) if (strides[axis] !== 0) extent *= shape[axis];
  return storage.constant ? extent - 0.5 : extent;
}

/** The order for a result that is computed from these views: that of the largest one made at run time. */
export function preferredOrder(views: readonly View[]): number[] {
  const lead = views.reduce((best, view) => (extentOf(view) > extentOf(best) ? view : best));
  const isRepeated = lead.shape.some((size, axis) => size > 1 && lead.strides[axis] === 0);
  return isRepeated ? indicesTo(lead.shape.length) : memoryOrder(lead);
}

/** Collects the steps of one plan. */
export class Lowering {
  /** Of the steps that are emitted next. */
  origins: readonly Origin[] = [];
  readonly repeats: boolean;
  readonly updated = new Set<Storage>();
  readonly #foldLimit: number;
  readonly #fixed: FixedConstants | undefined;
  #steps: AnyStep[] = [];

  constructor({ foldLimit, fixed, repeats = false }: LoweringOptions) {
    this.#foldLimit = foldLimit;
    this.#fixed = fixed;
    this.repeats = repeats;
  }

  get steps(): readonly AnyStep[] {
    return this.#steps;
  }

  /** A value known at planning, which may differ from plan to plan. */
  constant({ dtype, shape, data }: WideTensor): TensorView {
    return tensorView(dtype, shape, constantStorage(createConstant(scalarTypes[dtype], data)));
  }

  vector(dtype: DType, values: ArrayLike<Scalar>): TensorView {
    return this.constant(wideTensor(dtype, [values.length], values));
  }

  /** One value, repeated at no cost. */
  filled(dtype: DType, shape: Shape, value: Scalar): TensorView {
    checkShape(shape, bytesOf(scalarTypes[dtype]));
    return broadcastTo(this.constant(wideTensor(dtype, [], [value])), shape);
  }

  /** The contents of a known value, such as one of the operator's `staticInputs`. */
  read(value: TensorView): WideTensor {
    const { dtype, shape, storage, offset } = value;
    const { constant, format } = storage;
    const size = sizeOf(shape);
    if (size === 0) return wideTensor(dtype, shape, []);
    if (!constant) throw new Error('an operator reads an input that is not among its static ones');
    if (isDense(value))
      return { dtype, shape, data: widenElements(constant.read().subarray(offset, offset + size), format) };
    return { dtype, shape, data: widenElements(denseCopy(constant.read(), value), format) };
  }

  /** For sizes, axes and other short lists. `read` takes a tensor of any length. */
  numbers(value: TensorView): number[] {
    const size = sizeOf(value.shape);
    if (size > LONGEST_LIST)
      throw new TenselError('limit', `a list of ${size} sizes or axes is past the limit of ${LONGEST_LIST}`);
    const { data } = this.read(value);
    const numbers: number[] = [];
    for (let index = 0; index < size; index++) numbers.push(Number(data[index]));
    return numbers;
  }

  number(value: TensorView): number {
    if (sizeOf(value.shape) !== 1) invalidInput(`one value is expected, not shape ${formatShape(value.shape)}`);
    return this.numbers(value)[0];
  }

  /** A new value for steps to write, in its arithmetic type. `order` lists its axes from the outermost in memory. */
  allocate(dtype: DType, shape: Shape, order?: readonly number[], format: Format = scalarTypes[dtype]): TensorView {
    checkShape(shape, bytesOf(scalarTypes[dtype]));
    const strides = shape.slice();
    let length = 1;
    for (let place = shape.length - 1; place >= 0; place--) {
      const axis = order ? order[place] : place;
      strides[axis] = length;
      length *= shape[axis];
    }
    return createView(createStorage(format, length), shape, strides, 0, dtype);
  }

  /** Adds all the steps that write one new storage. They run at once if all that they read is known. */
  emit(...steps: Step[]): void {
    this.emitAll(steps);
  }

  emitAll(given: readonly Step[]): void {
    const steps = given.filter(hasWork);
    if (this.#canFold(steps)) this.#foldInto(given[0].output.storage, steps);
    else for (const step of steps) this.append(step);
  }

  /** Adds a step as it is, even if it could run at once. */
  append(step: Step | Omit<RepeatStep, 'origins'>): void {
    this.#steps.push({ ...step, origins: this.origins });
  }

  /** Adds a step that writes into a tensor from before the stage, which is then one of the plan's outputs as well. */
  update(step: AppendStep): void {
    this.updated.add(step.output.storage);
    this.append(step);
  }

  /** Does `work`, and leaves the steps that it emits out of the plan. */
  capture<Result>(work: () => Result): { result: Result; steps: AnyStep[] } {
    const outer = this.#steps;
    const steps: AnyStep[] = [];
    this.#steps = steps;
    const result = work();
    this.#steps = outer;
    return { result, steps };
  }

  /** A copy in a storage of its own, in row-major order. */
  copy(value: TensorView, format = value.storage.format): TensorView {
    const result = this.allocate(value.dtype, value.shape, undefined, format);
    const step = copyStep(value, result);
    // A backend packs rearranged weights once only if they are constants, however many they are.
    const isWeights = this.#fixed?.has(value.storage.constant) && result.storage.length <= value.storage.length;
    if (isWeights && hasWork(step)) this.#foldInto(result.storage, [step]);
    else this.emit(step);
    return result;
  }

  dense(value: TensorView): TensorView {
    return isDense(value) ? value : this.copy(value);
  }

  /** The value in its dtype's own format, in the order that it has. */
  narrow(value: TensorView): TensorView {
    const format = dtypeFormats[value.dtype];
    if (value.storage.format === format) return value;
    const order = preferredOrder([value]);
    return permute(this.copy(permute(value, order), format), invertOrder(order));
  }

  /** The value made dense under another shape, as most primitives want their inputs. */
  denseAs(value: TensorView, shape: Shape): TensorView {
    return this.reshape(this.dense(value), shape);
  }

  reshape(value: TensorView, shape: Shape): TensorView {
    if (sameShape(shape, value.shape)) return value;
    checkShape(shape, 0);
    if (sizeOf(shape) !== sizeOf(value.shape)) {
      invalidInput(`shape ${formatShape(value.shape)} cannot be reshaped to ${formatShape(shape)}`);
    }
    const view = restride(value, shape);
    if (view) return view;
    const order = value.storage.constant ? indicesTo(value.shape.length) : reshapeOrder(value, shape);
    return restride(permute(this.copy(permute(value, order)), invertOrder(order)), shape) as TensorView;
  }

  /** Element-wise work with broadcasting. `build` gets one expression for each value and returns one of type `dtype`. */
  compute(dtype: DType, values: readonly TensorView[], build: (...operands: Expression[]) => Expression): TensorView {
    const shape = broadcastShapes(values.map((value) => value.shape));
    const views = values.map((value) => broadcastTo(value, shape));
    const order = views.length > 0 ? preferredOrder(views) : [];
    const inputs: View[] = [];
    const operands = views.map((view, index) => {
      const { type, constant } = view.storage;
      // Only what is the same for all sizes may go into the generated code, or each size would compile anew.
      const isLiteral = sizeOf(values[index].shape) === 1 && this.#fixed?.has(constant);
      return isLiteral
        ? literal(this.read(values[index]).data[0], type)
        : operand(inputs.push(permute(view, order)) - 1, type);
    });
    const result = this.allocate(dtype, shape, order);
    this.emit({ kind: 'map', inputs, output: permute(result, order), expression: build(...operands) });
    return result;
  }

  /** A row of the expression table. Numbers go into the generated code: use `filled` for one that follows a shape. */
  map(name: ElementwiseName, ...operands: (TensorView | number)[]): TensorView {
    const shared = sharedDType(
      name,
      operands.map((item) => (typeof item === 'number' ? undefined : item.dtype)),
    );
    const values = operands.filter((item) => typeof item !== 'number');
    return this.compute(resultDType(name, shared), values, (...terms) => {
      const termOf = (item: TensorView | number): Expression =>
        typeof item === 'number' ? literal(item, scalarTypes[shared]) : (terms.shift() as Expression);
      return rowExpression(name, shared, operands.map(termOf));
    });
  }

  cast(value: TensorView, dtype: DType): TensorView {
    if (value.dtype === dtype) return value;
    const isWidening = (dtype === 'float32' || dtype === 'int32') && scalarTypes[dtype] === value.storage.type;
    return isWidening ? { ...value, dtype } : this.compute(dtype, [value], (x) => castExpression(x, dtype));
  }

  #canFold(steps: readonly Step[]): boolean {
    if (!steps.every((step) => readsOf(step).every(isAtHand))) return false;
    return steps.reduce((flops, step) => flops + flopsOf(step), 0) <= this.#foldLimit;
  }

  #foldInto(storage: Storage, steps: readonly Step[]): void {
    const compute = (): Constant => fold(steps, storage);
    const [step] = steps;
    const isOneMap = steps.length === 1 && step.kind === 'map';
    // A storage is a draft until its steps are emitted: nothing has read it yet, and no plan holds it.
    (storage as { constant?: Constant }).constant =
      isOneMap && this.#fixed ? this.#fixed.derive(step, compute) : compute();
  }
}
