import { isNarrow, type Step, type Storage, type View } from '@tensel/ir/internal';
import { type Expression, type ScalarType, sizeOf } from '@tensel/ops/internal';
import type { GpuStorage } from '../storages.ts';
import { type Access, bindElements, type ElementCode, fillWords, vectorOf, type Width } from '../wgsl/access.ts';
import { declareExpression, fits32Bits, PAST_32_BITS } from '../wgsl/expression.ts';
import { type Dispatch, repeat, Shader } from '../wgsl/shader.ts';
import { declareDecoder } from './quantized.ts';

export type StepDispatch = Dispatch<Storage>;

/** What the kernels of one plan share. */
export interface KernelContext {
  /** Whether float32 weights are packed as halves. */
  readonly usesHalves: boolean;
  /** Whether WGSL has `dot4I8Packed`. */
  readonly hasPackedDot: boolean;
  /** One word, where a step that cannot give the right result leaves its number, counted from 1. */
  readonly status: Storage;
  readonly inputs: ReadonlySet<Storage>;
  readonly steps: readonly Step[];
  /** The most threads that a group may have. */
  readonly groupSize: number;
  /** The size of the largest storage that the device takes. */
  readonly mostBytes: number;
}

/** The runs of four that hold so many elements. */
export const quadsOf = (count: number): number => Math.ceil(count / 4);

/** Whether every run of `length` along the last axis of a view can be moved as one vector. */
export function isAligned({ shape, strides, offset }: View, length = 4): boolean {
  const last = shape.length - 1;
  const isWhole = (stride: number, axis: number): boolean =>
    axis === last || shape[axis] === 1 || stride % length === 0;
  return shape[last] % length === 0 && strides[last] === 1 && offset % length === 0 && strides.every(isWhole);
}

const memoryOf = (storage: GpuStorage): Storage => storage.aliasOf ?? storage;

interface Binding {
  readonly storage: Storage;
  readonly width: Width;
  readonly isWritable: boolean;
  readonly access: Access;
}

/** A shader for a step of a plan. */
export class Kernel extends Shader<Storage> {
  readonly #bindings: Binding[] = [];
  readonly #held = new Map<Storage, string>();
  #sharesReads = false;
  #failure: string | undefined;

  constructor(
    readonly context: KernelContext,
    readonly stepIndex: number,
    /** Why the step has to run on the CPU. If there is any reason, its dispatches are of no use. */
    readonly refusals: string[] = [],
  ) {
    super(context.groupSize);
  }

  /** Lets all that read one storage share its binding. A single step's code must not depend on whether its inputs are one. */
  shareBindings(): this {
    this.#sharesReads = true;
    return this;
  }

  /** Another kernel for the same step. */
  sibling(): Kernel {
    return new Kernel(this.context, this.stepIndex, this.refusals);
  }

  override refuse(reason: string): void {
    this.refusals.push(reason);
  }

  /** From now on, the storage's one element is read from a variable. */
  hold(storage: Storage, variable: string): void {
    this.#held.set(storage, variable);
  }

  reader(storage: Storage, width: Width = 1): Access['read'] {
    const held = this.#held.get(storage);
    if (held) return () => held;
    const data = storage.type === 'i64' ? storage.constant?.read() : undefined;
    if (data instanceof BigInt64Array && !data.every(fits32Bits)) this.refuse(PAST_32_BITS);
    if (!storage.constant?.quantization) return this.#bind(storage, width, false).read;
    const { element } = declareDecoder(this, storage.constant);
    return (index) => `${vectorOf('f32', width)}(${repeat(width, (lane) => `${element}(${index} + ${lane})`, ',')})`;
  }

  /** Binds a storage for both reading and writing. */
  access(storage: Storage, width: Width = 1): Access {
    return this.#bind(storage, width, true);
  }

  /** Fills a dense view. A thread computes one word: a wide element, or a few narrow ones in order after `prologue`. */
  fill(output: View, compute: (index: string) => ElementCode, prologue = ''): StepDispatch {
    const { storage, offset } = output;
    const count = sizeOf(output.shape);
    if (isNarrow(storage.format)) {
      return fillWords(this, memoryOf(storage), storage, { offset, count }, compute('element'), prologue);
    }
    const { statements, value } = compute('thread');
    return this.forEach(count, `${prologue}${statements}\n${writeDense(this, output, 'thread', value)}`);
  }

  /** A statement that has the run repeated on the CPU, which then gives the result or the error. */
  fail(): string {
    this.#failure ??= this.access(this.context.status).write('0', this.int(this.stepIndex + 1));
    return this.#failure;
  }

  get canFail(): boolean {
    return this.#failure !== undefined;
  }

  /** Code for whether an earlier step has failed. */
  hasFailed(): string {
    return `${this.access(this.context.status).read('0')} != 0`;
  }

  /** Declares a function that computes an expression. */
  define(name: string, operands: readonly ScalarType[], expression: Expression): void {
    declareExpression(this, name, operands, expression, () => this.fail());
  }

  /** A storage that is written must have no other binding. */
  #bind(storage: Storage, width: Width, isWritable: boolean): Access {
    const known = this.#bindings.find(
      (binding) =>
        binding.storage === storage &&
        binding.width === width &&
        (binding.isWritable || (!isWritable && this.#sharesReads)),
    );
    if (known) return known.access;
    const access = bindElements(this, memoryOf(storage), storage, { width, isWritable });
    this.#bindings.push({ storage, width, isWritable, access });
    return access;
  }
}

export function writeDense(kernel: Kernel, { storage, offset }: View, index: string, value: string): string {
  return kernel.access(storage).write(`${kernel.int(offset)} + ${index}`, value);
}
