import type { Expression, ScalarType, Storage, View } from '@tensel/ops/internal';
import { declareExpression, fits32Bits, NotOnGpu, PAST_32_BITS, wgslType } from '../wgsl/expression.ts';
import { type Dispatch, Shader } from '../wgsl/shader.ts';

export type StepDispatch = Dispatch<Storage>;

/** Elements that a thread moves at once. Indices of a buffer count in these. */
export type Width = 1 | 4;

/** What the kernels of one plan share. */
export interface KernelContext {
  /** Whether convolutions and matrix products keep their operands as halves. */
  readonly usesHalves: boolean;
  /** The storages that lie in memory as halves. Arithmetic is float32 all the same. */
  readonly halves: Set<Storage>;
  /** One word, where a step that cannot give the right result leaves its number, counted from 1. */
  readonly status: Storage;
}

export function vectorOf(type: string, width: Width): string {
  return width === 4 ? `vec4<${type}>` : type;
}

/** Whether every run of four along the last axis of a view can be moved as one vector. */
export function isAligned({ shape, strides, offset }: View): boolean {
  const last = shape.length - 1;
  const isWhole = (stride: number, axis: number): boolean => axis === last || shape[axis] === 1 || stride % 4 === 0;
  return shape[last] % 4 === 0 && strides[last] === 1 && offset % 4 === 0 && strides.every(isWhole);
}

/** A shader for a step of a plan. */
export class Kernel extends Shader<Storage> {
  #failure: string | undefined;

  constructor(
    readonly context: KernelContext,
    readonly stepIndex: number,
  ) {
    super();
  }

  /** Another kernel for the same step. */
  sibling(): Kernel {
    return new Kernel(this.context, this.stepIndex);
  }

  reader(storage: Storage, width: Width = 1): (index: string) => string {
    const { data } = storage;
    if (data instanceof BigInt64Array && !data.every(fits32Bits)) throw new NotOnGpu(PAST_32_BITS);
    const name = this.#bindArray(storage, width, '<storage>');
    return (index) => `${vectorOf(wgslType(storage.type), width)}(${name}[${index}])`;
  }

  writer(storage: Storage, width: Width = 1): (index: string, value: string) => string {
    return this.updater(storage, width).write;
  }

  updater(
    storage: Storage,
    width: Width = 1,
  ): { read(index: string): string; write(index: string, value: string): string } {
    const name = this.#bindArray(storage, width, '<storage, read_write>');
    const wide = vectorOf(wgslType(storage.type), width);
    const stored = (value: string): string =>
      this.context.halves.has(storage)
        ? `${vectorOf('f16', width)}(clamp(${value}, ${wide}(-65504), ${wide}(65504)))`
        : value;
    return {
      read: (index) => `${wide}(${name}[${index}])`,
      write: (index, value) => `${name}[${index}] = ${stored(value)};`,
    };
  }

  /** A statement that has the run repeated on the CPU, which then gives the result or the error. */
  fail(): string {
    this.#failure ??= this.writer(this.context.status)('0', this.int(this.stepIndex + 1));
    return this.#failure;
  }

  /** Declares a function that computes an expression. */
  define(name: string, operands: readonly ScalarType[], expression: Expression): void {
    declareExpression(this, { name, operands, expression, onOverflow: () => this.fail() });
  }

  #bindArray(storage: Storage, width: Width, addressSpace: string): string {
    const isHalf = this.context.halves.has(storage);
    if (isHalf) this.directives.add('enable f16;');
    return this.bind(storage, `array<${vectorOf(isHalf ? 'f16' : wgslType(storage.type), width)}>`, addressSpace);
  }
}
