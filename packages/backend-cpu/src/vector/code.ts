// The vector IR: what a kernel's source records, and what a target compiles. It is a tree of statements over typed terms.

/** `i32x`, `f32x` and `mask` have as many lanes as the target says. Operations, not types, tell signed from unsigned. */
export type Type = NumberType | 'bool' | 'address' | 'mask';
export type NumberType = 'i32' | 'i64' | 'f32' | 'f64' | VectorType;
export type VectorType = 'i32x' | 'f32x';

/** What lies in memory. Loads extend the narrow integers to 32 bits, and stores keep their low bits. */
export type Element = VectorElement | 'i64' | 'f64';
export type VectorElement = 'i8' | 'u8' | 'i16' | 'u16' | 'i32' | 'f32';

/** Two bytes in a lane, each extended to 16 bits. Only whole vectors of them are loaded, and none are stored. */
export type PairElement = 'i8x2' | 'u8x2';

/** It is known from its `let` to the end of that block. */
export interface Variable<T extends Type = Type> {
  readonly kind: 'variable';
  readonly type: T;
  /** Its place in the kernel's `variables`. */
  readonly id: number;
  /** Only for printing. */
  readonly name: string | undefined;
}

/** A vector has the value in every lane. */
export interface Constant<T extends Type = Type> {
  readonly kind: 'constant';
  readonly type: T;
  readonly value: number | bigint;
}

/** One element, or as many adjacent ones as there are lanes. No alignment is needed. */
export interface Access<E = Element> {
  readonly element: E;
  readonly address: Term<'address'>;
  /** Bytes after the address, never negative. The address itself must already lie in the heap. */
  readonly offset: number;
  /** The lanes of a vector that take part. In the others, a store writes nothing and a load gives any value. */
  readonly mask: Term<'mask'> | undefined;
}

export interface Load<T extends Type = Type> extends Access<Element | PairElement> {
  readonly kind: 'load';
  readonly type: T;
}

export interface Call<T extends Type = Type> {
  readonly kind: 'call';
  readonly type: T;
  /** One of `operations.ts`, such as `f32x.add`. */
  readonly operation: string;
  readonly args: readonly Term[];
}

/** A term has no effects, and is evaluated wherever it is used: keep it with `let` to use it twice. */
export type Term<T extends Type = Type> = Variable<T> | Constant<T> | Load<T> | Call<T>;

export type Int = Term<'i32'> | number;
export type Pointer = Term<'address'>;
export type Floats = Term<'f32x'>;
export type Ints = Term<'i32x'>;
export type Mask = Term<'mask'>;

export interface Store extends Access {
  readonly kind: 'store';
  readonly value: Term;
}

/** Counts from `start` up to `end`, unsigned. The body runs at least once, so `start` must be below `end`. */
export interface For {
  readonly kind: 'for';
  readonly index: Variable<'i32'>;
  readonly start: Term<'i32'>;
  readonly end: Term<'i32'>;
  readonly step: number;
  readonly body: Block;
}

export type Statement =
  /** `pin` is a `let` that the target should not move into a loop. */
  | { readonly kind: 'let' | 'pin' | 'set'; readonly variable: Variable; readonly value: Term }
  | Store
  /** A hint to fetch a line into the second cache. The address may be any. */
  | { readonly kind: 'prefetch'; readonly address: Pointer; readonly offset: number }
  | { readonly kind: 'if'; readonly condition: Term<'bool'>; readonly whenTrue: Block; readonly whenFalse: Block }
  | For
  /** The condition sees the body's variables. */
  | { readonly kind: 'doWhile'; readonly body: Block; readonly condition: Term<'bool'> };

export type Block = readonly Statement[];

export interface KernelCode {
  readonly name: string;
  /** In the order of the record, which `kernels/address.ts` describes. */
  readonly parameters: readonly Variable<'i32' | 'address'>[];
  /** All of them, the parameters included. */
  readonly variables: readonly Variable[];
  readonly body: Block;
}

export function isVector(type: Type): type is VectorType {
  return type === 'f32x' || type === 'i32x';
}
