import { append, encodeModule } from './encoding.ts';
import { f32x4, type Vector, v128 } from './instructions.ts';

/** The smallest module that uses an instruction. */
export function probeModule(value: Vector): Uint8Array<ArrayBuffer> {
  return encodeModule({
    functions: [{ locals: [], body: append([], v128.store(0, value)) }],
    imports: [],
    shared: false,
  });
}

let isFused: boolean | undefined;

export function hasFusedMulAdd(): boolean {
  isFused ??= WebAssembly.validate(probeModule(f32x4.relaxedMulAdd(0, 0, 0)));
  return isFused;
}

/** `a * b + c`, in one rounding where the engine has relaxed SIMD and the processor has the instruction. */
export function mulAdd(a: Vector, b: Vector | number, c: Vector | number): Vector {
  return hasFusedMulAdd() ? f32x4.relaxedMulAdd(a, b, c) : f32x4.add(c, f32x4.mul(a, b));
}
