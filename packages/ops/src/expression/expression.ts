// A scalar expression: a graph of a few instructions that every backend knows how to emit.
// Equal expressions are mostly one object, so what follows from one is worked out once.
import { remember } from '../remember.ts';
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
  return remember([operand, type, index], () => ({ kind: 'operand', type, index }));
}

export function literal(value: Scalar, type: ScalarType): Expression {
  return remember([literal, type, value], () => ({ kind: 'literal', type, value: fitters[type](value) }));
}

function callOfType(type: ScalarType, instruction: Instruction, args: readonly Expression[]): Expression {
  return remember([instruction, type, ...args], () => ({ kind: 'call', type, instruction, args }));
}

function typed(terms: readonly Term[]): Expression[] {
  const type = terms.find((term) => typeof term === 'object')?.type ?? 'f32';
  return terms.map((term) => (typeof term === 'object' ? term : literal(term, type)));
}

const givesI32: ReadonlySet<Instruction> = new Set(['equal', 'less', 'lessEqual', 'isNaN', 'isInf', 'remquoQuotient']);

/** Calls an instruction on arguments of one type. Truth values are i32, 0 or 1. */
export function call(instruction: Exclude<Instruction, 'select' | 'convert'>, ...terms: Term[]): Expression {
  const args = typed(terms);
  return callOfType(givesI32.has(instruction) ? 'i32' : args[0].type, instruction, args);
}

export function select(condition: Expression, whenTrue: Term, whenFalse: Term): Expression {
  const choices = typed([whenTrue, whenFalse]);
  return callOfType(choices[0].type, 'select', [condition, ...choices]);
}

export function convert(value: Expression, type: ScalarType): Expression {
  return value.type === type ? value : callOfType(type, 'convert', [value]);
}

/** Builds an expression again from its leaves up, with each part passed through `replace` once its arguments have been. */
export function rebuild(root: Expression, replace: (part: Expression) => Expression): Expression {
  const results: Expression[] = [];
  for (const { node, args } of flatten(root).nodes) {
    const terms = args.map((place) => results[place]);
    results.push(replace(node.kind === 'call' ? callOfType(node.type, node.instruction, terms) : node));
  }
  return results[results.length - 1];
}

/** Puts other expressions in the place of the operands. */
export function substitute(root: Expression, operands: readonly Expression[]): Expression {
  const replace = (part: Expression): Expression => (part.kind === 'operand' ? operands[part.index] : part);
  return root.kind === 'call' ? remember([substitute, root, ...operands], () => rebuild(root, replace)) : replace(root);
}

/** How many calls an expression has, where one that is shared counts once. */
export function countCalls(root: Expression): number {
  return remember([countCalls, root], () => flatten(root).nodes.filter(({ node }) => node.kind === 'call').length);
}

/** An expression as a list in which each distinct part stands once, after its arguments. The last is the result. */
export interface FlatExpression {
  readonly nodes: readonly { readonly node: Expression; readonly args: readonly number[] }[];
  /** Equal for expressions that compute the same thing in the same way. */
  readonly key: string;
}

export function flatten(root: Expression): FlatExpression {
  return remember([flatten, root], () => listParts(root));
}

function listParts(root: Expression): FlatExpression {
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
