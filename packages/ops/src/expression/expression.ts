// A scalar expression: a graph of a few instructions that every backend knows how to emit.
import { fitters, type Scalar, type ScalarType } from '../scalar.ts';
import { WeakValueMap } from '../weak-values.ts';
import type { Instruction } from './instructions.ts';

interface Part {
  /** Expressions are interned: equal ones are one object, and no other has its number. */
  readonly id: number;
  readonly type: ScalarType;
}

export type Expression =
  | (Part & { readonly kind: 'operand'; readonly index: number })
  | (Part & { readonly kind: 'literal'; readonly value: Scalar })
  | (Part & { readonly kind: 'call'; readonly instruction: Instruction; readonly args: readonly Expression[] });

/** A bare number takes the type of the expressions beside it. */
export type Term = Expression | Scalar;

const interned = /* @__PURE__ */ new WeakValueMap<Expression>();
let lastId = 0;

export function formatScalar(value: Scalar): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

export function operand(index: number, type: ScalarType): Expression {
  return interned.getOrCreate(`${type} $${index}`, () => ({ kind: 'operand', id: ++lastId, type, index }));
}

export function literal(given: Scalar, type: ScalarType): Expression {
  const value = fitters[type](given);
  return interned.getOrCreate(`${type} ${formatScalar(value)}`, () => ({ kind: 'literal', id: ++lastId, type, value }));
}

function callOfType(type: ScalarType, instruction: Instruction, args: readonly Expression[]): Expression {
  let key = `${type} ${instruction}`;
  for (const { id } of args) key += ` ${id}`;
  return interned.getOrCreate(key, () => ({ kind: 'call', id: ++lastId, type, instruction, args }));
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

/** Gives none unless it is a call of this instruction. */
export function argumentsOf(node: Expression | undefined, instruction: Instruction): readonly Expression[] {
  return node?.kind === 'call' && node.instruction === instruction ? node.args : [];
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
  return rebuild(root, (part) => (part.kind === 'operand' ? operands[part.index] : part));
}

/** How many calls an expression has, where one that is shared counts once. */
export function countCalls(root: Expression): number {
  return flatten(root).nodes.filter(({ node }) => node.kind === 'call').length;
}

/** An expression as a list in which each distinct part stands once, after its arguments. The last is the result. */
export interface FlatExpression {
  readonly nodes: readonly { readonly node: Expression; readonly args: readonly number[] }[];
  /** The expression as text. Unlike its `id`, this stays the same if it is dropped and built again. */
  readonly key: string;
}

const flatForms = /* @__PURE__ */ new WeakMap<Expression, FlatExpression>();

export function flatten(root: Expression): FlatExpression {
  let flat = flatForms.get(root);
  if (!flat) {
    flat = listParts(root);
    flatForms.set(root, flat);
  }
  return flat;
}

function listParts(root: Expression): FlatExpression {
  const nodes: { node: Expression; args: number[] }[] = [];
  const places = new Map<Expression, number>();
  const visit = (node: Expression): number => {
    let place = places.get(node);
    if (place === undefined) {
      const args = node.kind === 'call' ? node.args.map(visit) : [];
      place = nodes.push({ node, args }) - 1;
      places.set(node, place);
    }
    return place;
  };
  visit(root);
  return { nodes, key: nodes.map(({ node, args }) => [`${node.type}:${labelOf(node)}`, ...args]).join(' ') };
}

function labelOf(node: Expression): string {
  if (node.kind === 'call') return node.instruction;
  return node.kind === 'operand' ? `$${node.index}` : formatScalar(node.value);
}
