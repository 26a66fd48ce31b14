// A random graph as plain data, which the oracle can walk without knowing the engine's own form.
import type { GraphBuilder, Operand as GraphOperand, OperatorName, Ref } from '@tensel/graph';
import { createGraph, type DType, type Graph, type Tensor } from 'tensel';

export interface Variable {
  readonly name: string;
  readonly dtype: DType;
  /** For an input of the model: its sizes, with `null` for those that change. */
  readonly declaredShape?: (number | null)[];
  readonly constant?: Tensor;
}

/** Numbers and lists mean what they mean to the builder. */
export type Operand<Given = Variable> = Given | number | readonly number[] | undefined;

export interface Operation {
  readonly operator: OperatorName;
  readonly operands: readonly Operand[];
  readonly attributes: Readonly<Record<string, unknown>>;
  /** The attributes that are graphs. */
  readonly blocks: Readonly<Record<string, Block>>;
}

export interface Statement extends Operation {
  readonly results: readonly Variable[];
}

/** A whole model, a branch or a loop's body. It may use the variables of the blocks around it. */
export interface Block {
  readonly inputs: readonly Variable[];
  readonly statements: readonly Statement[];
  readonly outputs: readonly Variable[];
}

export function isVariable<Given>(operand: Operand<Given>): operand is Given {
  return typeof operand === 'object' && !Array.isArray(operand);
}

export const outputName = (index: number): string => `y${index}`;

/** For an operator that is chosen at run time, whose attributes have no static type. */
export function applyAny(graph: GraphBuilder, name: OperatorName, operands: GraphOperand[], attributes: object): Ref[] {
  return graph.applyAll(name as 'identity', operands, attributes);
}

export function graphOf(block: Block, refs = new Map<Variable, Ref>()): Graph {
  const graph = createGraph();
  const refOf = (variable: Variable): Ref => {
    if (variable.constant && !refs.has(variable)) refs.set(variable, graph.constant(variable.constant));
    return refs.get(variable) as Ref;
  };
  for (const input of block.inputs) refs.set(input, graph.input(input.name, input.dtype, input.declaredShape));
  for (const { operator, operands, attributes, blocks, results } of block.statements) {
    const subgraphs = Object.entries(blocks).map(([name, inner]) => [name, graphOf(inner, refs)]);
    const given = operands.map((operand) => (isVariable(operand) ? refOf(operand) : operand));
    graph.origin = { name: results[0].name, operator };
    const made = applyAny(graph, operator, given, { ...attributes, ...Object.fromEntries(subgraphs) });
    for (const [index, result] of results.entries()) refs.set(result, made[index]);
  }
  return graph.build(block.outputs.map((output, index) => [outputName(index), refOf(output)] as const));
}

function printOperand(operand: Operand): string {
  if (!isVariable(operand)) return JSON.stringify(operand) ?? '_';
  const { name, dtype, constant } = operand;
  if (!constant) return name;
  return `${dtype}[${constant.shape}]${constant.data.length <= 4 && dtype !== 'float16' ? `{${constant.data}}` : ''}`;
}

function printDeclaration({ name, dtype, declaredShape }: Variable): string {
  return `${name}: ${dtype}${declaredShape ? `[${declaredShape.map((size) => size ?? '?')}]` : ''}`;
}

export function printOperation({ operator, operands, attributes }: Operation): string {
  const settings = Object.keys(attributes).length > 0 ? ` ${JSON.stringify(attributes)}` : '';
  return `${operator}(${operands.map(printOperand).join(', ')})${settings}`;
}

export function printBlock({ inputs, statements, outputs }: Block, indent = ''): string {
  const lines = inputs.map((input) => `${indent}input ${printDeclaration(input)}`);
  for (const statement of statements) {
    lines.push(`${indent}${statement.results.map(printDeclaration).join(', ')} = ${printOperation(statement)}`);
    for (const [name, block] of Object.entries(statement.blocks)) {
      lines.push(`${indent}  ${name}:`, printBlock(block, `${indent}    `));
    }
  }
  const named = outputs.map((output, index) => `${outputName(index)} = ${printOperand(output)}`);
  return [...lines, `${indent}output ${named.join(', ')}`].join('\n');
}
