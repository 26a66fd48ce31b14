// Makes terms and checks their types. TypeScript sees most mistakes, but not those of code that picks types as it runs.
import type { Call, Constant, NumberType, Term, Type } from './code.ts';

/** A bare number is a constant of the type that is wanted. */
export type Argument<T extends Type> = Term<T> | (T extends NumberType ? number : never);

export function constant<T extends NumberType>(type: T, value: number | bigint): Constant<T> {
  if (type === 'f32' || type === 'f32x') return { kind: 'constant', type, value: Math.fround(Number(value)) };
  if (type === 'f64') return { kind: 'constant', type, value: Number(value) };
  if (!Number.isInteger(Number(value))) throw new TypeError(`${value} is no constant of type ${type}`);
  return { kind: 'constant', type, value: type === 'i64' ? BigInt.asIntN(64, BigInt(value)) : Number(value) | 0 };
}

/** `user` names what wants the term, for the error. */
export function termOf<T extends Type>(type: T, argument: Term | number, user: string): Term<T> {
  const isNumber = typeof argument === 'number';
  if (isNumber && type !== 'bool' && type !== 'address' && type !== 'mask') {
    return constant(type as NumberType, argument) as Term<T>;
  }
  if (!isNumber && argument?.type === type) return argument as Term<T>;
  throw new TypeError(`${user} takes ${type}, not ${isNumber ? 'a number' : argument?.type}`);
}

export function createCall<T extends Type>(type: T, operation: string, args: readonly Term[]): Call<T> {
  return { kind: 'call', type, operation, args };
}

interface Signature<From extends readonly Type[] = readonly Type[], To extends Type = Type> {
  readonly from: From;
  readonly to: To;
}

export type Operation<From extends readonly Type[], To extends Type> = (
  ...args: { [Place in keyof From]: Argument<From[Place]> }
) => Term<To>;

/** Gives each of the names the signature. */
export function having<const From extends readonly Type[], To extends Type, Name extends string>(
  from: From,
  to: To,
  names: readonly Name[],
): Record<NoInfer<Name>, Signature<NoInfer<From>, NoInfer<To>>> {
  return Object.fromEntries(names.map((name) => [name, { from, to }])) as Record<Name, Signature<From, To>>;
}

function operationWith(name: string, { from, to }: Signature): (...args: (Term | number)[]) => Term {
  return (...args) => {
    if (args.length !== from.length) throw new TypeError(`${name} takes ${from.length} arguments, not ${args.length}`);
    for (let place = 0; place < args.length; place++) args[place] = termOf(from[place], args[place], name);
    return createCall(to, name, args as Term[]);
  };
}

/** For each signature, a function that makes a call of the operation `prefix.name`. */
export function family<Signatures extends Record<string, Signature>>(
  prefix: string,
  signatures: Signatures,
): { readonly [Name in keyof Signatures]: Operation<Signatures[Name]['from'], Signatures[Name]['to']> } {
  const entries = Object.entries(signatures).map(([name, each]) => [name, operationWith(`${prefix}.${name}`, each)]);
  return Object.fromEntries(entries);
}
