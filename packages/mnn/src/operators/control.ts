// Branches and loops over subgraphs. A subgraph's inputs and outputs are bound by name, unless it came from ONNX.
import { createGraph, type Graph, type GraphBuilder, type Ref } from '@tensel/graph';
import { invalidModel, unsupported } from '@tensel/ops/internal';
import type { Node, Tagged, Translator } from '../node.ts';
import type { Subgraph } from '../schema.ts';
import { nameOf } from '../tensor-list.ts';
import { regionLoop } from './regions.ts';

type Named = ReadonlyMap<string, Tagged>;

function namesOf(subgraph: Subgraph, port: 'inputs' | 'outputs'): string[] {
  return (subgraph[port] ?? []).map((index) => nameOf(subgraph, index));
}

/** Each input of the node, under every name that it has in the subgraphs. */
function aliased(node: Node, aliases: readonly { names: readonly string[] }[]): Map<string, Tagged> {
  return new Map(aliases.flatMap(({ names }, index) => names.map((name) => [name, node.inputs[index]] as const)));
}

function inlineByName(node: Node, builder: GraphBuilder, subgraph: Subgraph, tensors: Named): Tagged[] {
  const inputs = namesOf(subgraph, 'inputs').map((name) => tensors.get(name));
  return node.translation.inline(builder, subgraph, inputs);
}

function outputNamed(subgraph: Subgraph, results: readonly Tagged[], name: string): Tagged {
  const place = namesOf(subgraph, 'outputs').indexOf(name);
  return results[place] ?? invalidModel(`subgraph ${JSON.stringify(subgraph.name)} has no output "${name}"`);
}

function build(builder: GraphBuilder, results: readonly Tagged[]): Graph {
  return builder.build(results.map(({ ref }, place) => [String(place), ref] as const));
}

function tagLike(refs: readonly Ref[], tensors: readonly Tagged[]): Tagged[] {
  return refs.map((ref, place) => ({ ref, layout: tensors[place].layout }));
}

function branch(node: Node, condition: Ref): Tagged[] {
  const parameters = node.parameters('IfParam');
  const tensors = aliased(node, parameters.inputs);
  const [whenTrue, whenFalse] = [parameters.whenTrue, parameters.whenFalse].map((name, side) => {
    const builder = createGraph();
    const subgraph = node.translation.subgraph(name);
    const all = inlineByName(node, builder, subgraph, tensors);
    const named = parameters.outputs.map(({ names }) => outputNamed(subgraph, all, names[side]));
    const results = named.length > 0 ? named : all;
    return { graph: build(builder, results), results };
  });
  const refs = node.applyAll('if', [condition], { whenTrue: whenTrue.graph, whenFalse: whenFalse.graph });
  return tagLike(refs, whenTrue.results);
}

/** A body's inputs: the turn, the condition, and one like each of the carried tensors. */
function declareBody(builder: GraphBuilder, layout: Tagged['layout'], carried: readonly Tagged[]): Tagged[] {
  const counters = ['turn', 'condition'].map((name) => ({ ref: builder.input(name, 'int32'), layout }));
  const refs = carried.map(({ ref }, place) => builder.input(String(place), ref.dtype));
  return [...counters, ...tagLike(refs, carried)];
}

/** ONNX's Loop, with the same inputs and outputs. */
function countedLoop(node: Node, inputs: Ref[]): Tagged[] {
  const builder = createGraph();
  const subgraph = node.translation.subgraph(node.parameters('WhileParam').body);
  const results = node.translation.inline(builder, subgraph, declareBody(builder, 'NCHW', node.inputs.slice(2)));
  return tagLike(node.applyAll('loop', inputs, { body: build(builder, results) }), results.slice(1));
}

/** TensorFlow's while: a subgraph for the condition, and a list of which result of the body renews which input. */
function conditionedLoop(node: Node): Tagged[] {
  const parameters = node.parameters('WhileParam');
  const [condition, body] = [parameters.condition, parameters.body].map((name) => node.translation.subgraph(name));
  const initial = aliased(node, parameters.inputs);
  const updates = parameters.updates.map(({ names }) => names).filter(([, input]) => initial.has(input));
  if (updates.some(([output]) => !namesOf(body, 'outputs').includes(output))) {
    unsupported('a While whose condition renews a variable');
  }
  const carried = updates.map(([, input]) => initial.get(input) as Tagged);
  const renewed = (values: readonly Tagged[]): Named =>
    new Map([...initial, ...updates.map(([, input], place) => [input, values[place]] as const)]);

  const builder = createGraph();
  const results = inlineByName(node, builder, body, renewed(declareBody(builder, node.layout, carried).slice(2)));
  const next = updates.map(([output]) => outputNamed(body, results, output));
  const [goOn] = inlineByName(node, builder, condition, renewed(next));
  // A result that renews nothing is carried all the same, starting out empty.
  const loose = parameters.outputs.filter((name) => !initial.has(name) && !updates.some(([output]) => output === name));
  const extras = loose.map((name) => outputNamed(body, results, name));
  for (const [place, { ref }] of extras.entries()) builder.input(loose[place], ref.dtype);
  const empties = extras.map(({ ref }) => node.cast(node.apply('identity', [[]]), ref.dtype));

  const [first] = inlineByName(node, node.builder, condition, initial);
  const operands = [undefined, first.ref, ...carried.map(({ ref }) => ref), ...empties];
  const given = [...next, ...extras];
  const finals = tagLike(node.applyAll('loop', operands, { body: build(builder, [goOn, ...given]) }), given);
  const byInput = renewed(finals);
  const outputNames = [...updates.map(([output]) => output), ...loose];
  return parameters.outputs.map((name) => finals[outputNames.indexOf(name)] ?? byInput.get(name));
}

export const controlTranslators = {
  If: branch,
  While(node, ...inputs) {
    if (node.op.main.LoopParam) return regionLoop(node);
    return node.parameters('WhileParam').condition ? conditionedLoop(node) : countedLoop(node, inputs);
  },
} satisfies Record<string, Translator>;
