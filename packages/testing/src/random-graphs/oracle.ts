// Evaluates a graph node by node: each is a fresh model on `reference`, with host tensors in between and control flow
// in JavaScript. So it shares the engine's operators, but no pass, fusion, stage or cache.
import { createGraph, load, type Tensor } from 'tensel';
import { type Estimate, errorBoundOf } from './error-bounds.ts';
import { applyAny, type Block, isVariable, type Operation, outputName, type Variable } from './program.ts';
import { numbersOf, stack, tensorOf, unstack } from './tensors.ts';

export type Environment = (variable: Variable) => Estimate;

const exactly = (tensor: Tensor): Estimate => ({ tensor, error: 0 });

const scalarOf = ({ tensor }: Estimate): number => numbersOf(tensor)[0];

async function evaluateNode(operation: Operation, environment: Environment): Promise<Estimate[]> {
  const graph = createGraph();
  const inputs: Record<string, Tensor> = {};
  const estimates: Estimate[] = [];
  // Constants become inputs too, so that whatever the engine does with known values is checked against the plain way.
  const operands = operation.operands.map((operand, index) => {
    if (typeof operand === 'number') estimates.push(exactly(tensorOf('float64', [], [operand])));
    if (!isVariable(operand)) return operand;
    estimates.push(environment(operand));
    inputs[`x${index}`] = environment(operand).tensor;
    return graph.input(`x${index}`, operand.dtype);
  });
  const refs = applyAny(graph, operation.operator, operands, operation.attributes);
  const outputs = refs.map((ref, index) => [outputName(index), ref] as const);
  const model = await load(graph.build(outputs), { backend: 'reference' });
  try {
    const results = await model.run(inputs);
    return outputs.map(([name]) => ({
      tensor: results[name],
      error: errorBoundOf(operation, estimates, results[name]),
    }));
  } finally {
    await model.dispose();
  }
}

async function evaluateBlock(block: Block, inputs: readonly Estimate[], outer: Environment): Promise<Estimate[]> {
  const known = new Map(block.inputs.map((input, index) => [input, inputs[index]]));
  const environment: Environment = (variable) =>
    variable.constant ? exactly(variable.constant) : (known.get(variable) ?? outer(variable));
  for (const statement of block.statements) {
    const results = await evaluate(statement, environment);
    for (const [index, variable] of statement.results.entries()) known.set(variable, results[index]);
  }
  return block.outputs.map(environment);
}

/** One tensor for each of `outputs`, from what each iteration gave. */
function stackIterations(outputs: readonly Variable[], iterations: readonly Estimate[][]): Estimate[] {
  return outputs.map(({ dtype }, index) => {
    const parts = iterations.map((results) => results[index]);
    const tensors = parts.map(({ tensor }) => tensor);
    return { tensor: stack(dtype, tensors), error: Math.max(0, ...parts.map(({ error }) => error)) };
  });
}

/** Where a condition could fall either way, nothing is known of the results. */
function decidedBy(conditions: readonly (Estimate | undefined)[], results: Estimate[]): Estimate[] {
  const isCertain = conditions.every((condition) => !condition?.error);
  return isCertain ? results : results.map(({ tensor }) => ({ tensor, error: Infinity }));
}

async function evaluateLoop(body: Block, operands: Estimate[], environment: Environment): Promise<Estimate[]> {
  const [limit, firstCondition, ...initial] = operands;
  const conditions = [firstCondition ?? exactly(tensorOf('bool', [], [1]))];
  const iterations: Estimate[][] = [];
  let carried = initial;
  for (let iteration = 0; iteration < scalarOf(limit); iteration++) {
    const condition = conditions[conditions.length - 1];
    if (scalarOf(condition) === 0) break;
    const counter = exactly(tensorOf(body.inputs[0].dtype, [], [iteration]));
    const [nextCondition, ...results] = await evaluateBlock(body, [counter, condition, ...carried], environment);
    if (firstCondition) conditions.push(nextCondition);
    carried = results.slice(0, initial.length);
    iterations.push(results.slice(initial.length));
  }
  const stacked = stackIterations(body.outputs.slice(1 + initial.length), iterations);
  return decidedBy([limit, ...conditions], [...carried, ...stacked]);
}

async function evaluateEachSlice(
  body: Block,
  initial: Estimate[],
  sequences: Estimate[],
  environment: Environment,
): Promise<Estimate[]> {
  const slices = sequences.map(({ tensor, error }) => unstack(tensor).map((slice) => ({ tensor: slice, error })));
  const iterations: Estimate[][] = [];
  let carried = initial;
  for (const iteration of slices[0].keys()) {
    const results = await evaluateBlock(body, [...carried, ...slices.map((list) => list[iteration])], environment);
    carried = results.slice(0, initial.length);
    iterations.push(results.slice(initial.length));
  }
  return [...carried, ...stackIterations(body.outputs.slice(initial.length), iterations)];
}

export async function evaluate(operation: Operation, environment: Environment): Promise<Estimate[]> {
  const { operator, blocks, attributes } = operation;
  if (Object.keys(blocks).length === 0) return evaluateNode(operation, environment);
  const operands = operation.operands.map((operand) => operand && environment(operand as Variable)) as Estimate[];
  if (operator === 'if') {
    const branch = scalarOf(operands[0]) === 0 ? blocks.whenFalse : blocks.whenTrue;
    return decidedBy(operands, await evaluateBlock(branch, [], environment));
  }
  if (operator === 'loop') return evaluateLoop(blocks.body, operands, environment);
  const carriedCount = operands.length - (attributes.sliced as number);
  return evaluateEachSlice(blocks.body, operands.slice(0, carriedCount), operands.slice(carriedCount), environment);
}
