// Patterns over a graph's nodes, matched from a result back to the tensors that it is made from.
import type { GraphNode, Ref } from '../graph.ts';
import type { OperatorName } from '../operators/table.ts';
import { numbersOf } from '../shapes/rules.ts';

export type Captures = Readonly<Record<string, Ref>>;
export type MakerOf = (ref: Ref | undefined) => GraphNode | undefined;

/** Gives every way in which a tensor matches, given what has been captured so far. */
export type Pattern = (ref: Ref | undefined, captures: Captures, makerOf: MakerOf) => Iterable<Captures>;

const COMMUTATIVE: ReadonlySet<string> = new Set<OperatorName>(['add', 'mul']);

/** The value of a constant with one element. One of many axes would also broadcast, and so does not count. */
export function scalarOf(ref: Ref | undefined, mostAxes = 1): number | undefined {
  const values = numbersOf(ref);
  return values?.length === 1 && (ref?.constant?.shape.length ?? 0) <= mostAxes ? values[0] : undefined;
}

export const anything: Pattern = (_ref, captures) => [captures];

/** A name stands for the same tensor wherever it is used. */
export function capture(name: string, inner: Pattern = anything): Pattern {
  return (ref, captures, makerOf) => {
    if (!ref || (captures[name] && captures[name] !== ref)) return [];
    return inner(ref, { ...captures, [name]: ref }, makerOf);
  };
}

export const anyScalar: Pattern = (ref, captures) => (scalarOf(ref) === undefined ? [] : [captures]);

/** Whether a constant is this number, to the precision of its type. */
export function isNear(ref: Ref | undefined, value: number): boolean {
  return Math.abs((scalarOf(ref) ?? Number.NaN) / value - 1) <= (ref?.dtype === 'float16' ? 1e-3 : 2e-7);
}

export function exactly(value: number): Pattern {
  return (ref, captures) => (scalarOf(ref) === value ? [captures] : []);
}

export function anyOf(...patterns: Pattern[]): Pattern {
  return function* (ref, captures, makerOf) {
    for (const pattern of patterns) yield* pattern(ref, captures, makerOf);
  };
}

function* matchAll(
  patterns: readonly Pattern[],
  refs: GraphNode['inputs'],
  captures: Captures,
  makerOf: MakerOf,
): Iterable<Captures> {
  if (patterns.length === 0) yield captures;
  else
    for (const next of patterns[0](refs[0], captures, makerOf))
      yield* matchAll(patterns.slice(1), refs.slice(1), next, makerOf);
}

/** The result of an operator whose first inputs match these. Those of `add` and `mul` match in either order. */
export function made(operator: OperatorName, ...inputs: Pattern[]): Pattern {
  return function* (ref, captures, makerOf) {
    const node = makerOf(ref);
    if (node?.operator !== operator) return;
    yield* matchAll(inputs, node.inputs, captures, makerOf);
    if (COMMUTATIVE.has(operator)) yield* matchAll(inputs, node.inputs.toReversed(), captures, makerOf);
  };
}

/** The product of three factors, however it is grouped. */
export function productOf(a: Pattern, b: Pattern, c: Pattern): Pattern {
  return anyOf(made('mul', made('mul', a, b), c), made('mul', made('mul', a, c), b), made('mul', made('mul', b, c), a));
}
