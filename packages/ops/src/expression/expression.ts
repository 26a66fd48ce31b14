// A scalar expression: a graph of a few instructions that every backend knows how to emit.
import { fitters, type Scalar, type ScalarType } from '../scalar.ts';
import type { Instruction } from './instructions.ts';

export type Expression =
  | { readonly kind: 'operand'; readonly type: ScalarType; readonly index: number }
  | { readonly kind: 'literal'; readonly type: ScalarType; readonly value: Scalar }
  | {
      readonly kind: 'call';
      readonly type: ScalarType;
      readonly instruction: Instruction;
      readonly args: readonly Expression[];
    };

/** A bare number takes the type of the expressions beside it. */
export type Term = Expression | Scalar;

export function operand(index: number, type: ScalarType): Expression {
  return { kind: 'operand', type, index };
}

export function literal(value: Scalar, type: ScalarType): Expression {
  return { kind: 'literal', type, value: fitters[type](value) };
}

function typed(terms: readonly Term[]): Expression[] {
  const type = terms.find((term) => typeof term === 'object')?.type ?? 'f32';
  return terms.map((term) => (typeof term === 'object' ? term : literal(term, type)));
}

const givesI32: ReadonlySet<Instruction> = new Set(['equal', 'less', 'lessEqual', 'isNaN', 'isInf', 'remquoQuotient']);

/** Calls an instruction on arguments of one type. Truth values are i32, 0 or 1. */
export function call(instruction: Exclude<Instruction, 'select' | 'convert'>, ...terms: Term[]): Expression {
  const args = typed(terms);
  return { kind: 'call', type: givesI32.has(instruction) ? 'i32' : args[0].type, instruction, args };
}

export function select(condition: Expression, whenTrue: Term, whenFalse: Term): Expression {
  const choices = typed([whenTrue, whenFalse]);
  return { kind: 'call', type: choices[0].type, instruction: 'select', args: [condition, ...choices] };
}

export function convert(value: Expression, type: ScalarType): Expression {
  return value.type === type ? value : { kind: 'call', type, instruction: 'convert', args: [value] };
}

/** Puts other expressions in the place of the operands. */
export function substitute(root: Expression, operands: readonly Expression[]): Expression {
  const done = new Map<Expression, Expression>();
  const visit = (node: Expression): Expression => {
    if (node.kind !== 'call') return node.kind === 'operand' ? operands[node.index] : node;
    const result = done.get(node) ?? {
      kind: 'call',
      type: node.type,
      instruction: node.instruction,
      args: node.args.map(visit),
    };
    done.set(node, result);
    return result;
  };
  return visit(root);
}

/** How many calls an expression has, where one that is shared counts once. */
export function countCalls(root: Expression): number {
  const calls = new Set([root]);
  for (const node of calls) {
    if (node.kind === 'call') for (const argument of node.args) if (argument.kind === 'call') calls.add(argument);
  }
  return calls.size;
}

/** An expression as a list in which each distinct part stands once, after its arguments. The last is the result. */
export interface FlatExpression {
  readonly nodes: readonly { readonly node: Expression; readonly args: readonly number[] }[];
  /** Equal for expressions that compute the same thing in the same way. */
  readonly key: string;
}

export function flatten(root: Expression): FlatExpression {
  const nodes: { node: Expression; args: number[] }[] = [];
  const placesByKey = new Map<string, number>();
  const places = new Map<Expression, number>();
  const visit = (node: Expression): number => {
    const visited = places.get(node);
    if (visited !== undefined) return visited;
    const args = node.kind === 'call' ? node.args.map(visit) : [];
    let key = `${node.type}:${labelOf(node)}`;
    for (const argument of args) key += `,${argument}`;
    const place = placesByKey.get(key) ?? nodes.push({ node, args }) - 1;
    placesByKey.set(key, place);
    places.set(node, place);
    return place;
  };
  visit(root);
  return { nodes, key: [...placesByKey.keys()].join(' ') };
}

function labelOf(node: Expression): string {
  if (node.kind === 'call') return node.instruction;
  if (node.kind === 'operand') return `$${node.index}`;
  return Object.is(node.value, -0) ? '-0' : String(node.value);
}
