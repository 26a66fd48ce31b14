import type { Storage, View } from '@tensel/ir/internal';
import type { Expression, ScalarType } from '@tensel/ops/internal';
import { declareExpression, fits32Bits, NotOnGpu, PAST_32_BITS, wgslType } from '../wgsl/expression.ts';
import { type Dispatch, Shader } from '../wgsl/shader.ts';

export type StepDispatch = Dispatch<Storage>;

/** Elements that a thread moves at once, from an index that is a multiple of this. */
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

/** Code that reads and writes a storage, from code for an element's index. */
interface Access {
  read(index: string): string;
  write(index: string, value: string): string;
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

  reader(storage: Storage, width: Width = 1): Access['read'] {
    const data = storage.type === 'i64' ? storage.constant?.read() : undefined;
    if (data instanceof BigInt64Array && !data.every(fits32Bits)) throw new NotOnGpu(PAST_32_BITS);
    return this.access(storage, width, '<storage>').read;
  }

  /** Binds a storage, by default for both reading and writing. */
  access(storage: Storage, width: Width = 1, addressSpace = '<storage, read_write>'): Access {
    const isHalf = this.context.halves.has(storage);
    if (isHalf) this.directives.add('enable f16;');
    const wide = vectorOf(wgslType(storage.type), width);
    const stored = isHalf ? vectorOf('f16', width) : wide;
    const name = this.bind(storage, `array<${stored}>`, addressSpace);
    const element = (index: string): string => `${name}[${width === 4 ? `(${index}) >> 2` : index}]`;
    return {
      read: (index) => `${wide}(${element(index)})`,
      write: (index, value) =>
        `${element(index)} = ${isHalf ? `${stored}(clamp(${value}, ${wide}(-65504), ${wide}(65504)))` : value};`,
    };
  }

  /** A statement that has the run repeated on the CPU, which then gives the result or the error. */
  fail(): string {
    this.#failure ??= this.access(this.context.status).write('0', this.int(this.stepIndex + 1));
    return this.#failure;
  }

  /** Declares a function that computes an expression. */
  define(name: string, operands: readonly ScalarType[], expression: Expression): void {
    declareExpression(this, name, operands, expression, () => this.fail());
  }
}

export function writeDense(kernel: Kernel, { storage, offset }: View, index: string, value: string): string {
  return kernel.access(storage).write(`${kernel.int(offset)} + ${index}`, value);
}
