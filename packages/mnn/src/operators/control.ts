// Branches and loops over subgraphs. A subgraph's inputs and outputs are bound by name, unless it came from ONNX.
import { createGraph, type Graph, type GraphBuilder, type Ref } from '@tensel/graph';
import { startBody } from '@tensel/graph/internal';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, quote, unsupported } from '@tensel/ops/internal';
import { nameOf, type StoredSubgraph } from '../net.ts';
import type { Node, TaggedRef, Translators } from '../node.ts';
import { Aliases, If, Tag, While } from '../slots.ts';
import type { Layout } from '../types.ts';
import { regionLoop } from './regions.ts';

type RefsByName = ReadonlyMap<string, TaggedRef>;

function aliasesIn(fields: Table, slot: number): (readonly string[])[] {
  return fields.tables(slot).map((aliases) => aliases.strings(Aliases.names));
}

/** Each input of the node, under every name that it has in the subgraphs. */
function aliased(node: Node, aliases: (readonly string[])[]): RefsByName {
  return new Map(aliases.flatMap((names, index) => names.map((name) => [name, node.inputs[index]] as const)));
}

function inlineByName(node: Node, builder: GraphBuilder, subgraph: StoredSubgraph, tensors: RefsByName): TaggedRef[] {
  const inputs = subgraph.inputs.map((index) => tensors.get(nameOf(subgraph, index)));
  return node.translation.inline(builder, subgraph, inputs);
}

function placeOfOutput(subgraph: StoredSubgraph, name: string): number {
  return subgraph.outputs.findIndex((index) => nameOf(subgraph, index) === name);
}

function outputNamed(subgraph: StoredSubgraph, results: readonly TaggedRef[], name: string): TaggedRef {
  return (
    results[placeOfOutput(subgraph, name)] ??
    invalidModel(`subgraph ${quote(subgraph.name)} has no output ${quote(name)}`)
  );
}

function build(builder: GraphBuilder, results: readonly TaggedRef[]): Graph {
  return builder.build(Object.entries(results.map(({ ref }) => ref)));
}

function tagLike(refs: readonly Ref[], tensors: readonly TaggedRef[]): TaggedRef[] {
  return refs.map((ref, place) => ({ ref, layout: tensors[place].layout }));
}

/** A body's inputs are the iteration, the condition, and one like each of the carried tensors. */
function startLoop(layout: Layout, carried: readonly TaggedRef[]): [GraphBuilder, TaggedRef[]] {
  const [builder, refs] = startBody(['int32', 'int32', ...carried.map(({ ref }) => ref.dtype)]);
  return [builder, refs.map((ref, place) => ({ ref, layout: carried[place - 2]?.layout ?? layout }))];
}

/** TensorFlow's while: a subgraph for the condition, and a list of which result of the body renews which input. */
function conditionedLoop(node: Node, fields: Table, body: StoredSubgraph): TaggedRef[] {
  const condition = node.translation.subgraph(fields.string(While.condition));
  const outputs = fields.strings(While.outputs);
  const initial = aliased(node, aliasesIn(fields, While.inputs));
  const updates = aliasesIn(fields, While.updates).filter(([, input]) => initial.has(input));
  const renewing = updates.map(([output]) => output);
  if (renewing.some((name) => placeOfOutput(body, name) < 0)) unsupported('a While whose condition renews a variable');
  const carried = updates.map(([, input]) => initial.get(input) as TaggedRef);
  const renewed = (values: readonly TaggedRef[]): RefsByName =>
    new Map([...initial, ...updates.map(([, input], place) => [input, values[place]] as const)]);

  // A result that renews nothing is carried all the same, starting out empty.
  const names = [...renewing, ...outputs.filter((name) => !initial.has(name) && !renewing.includes(name))];
  const [builder, inputs] = startLoop(node.layout, carried);
  const results = inlineByName(node, builder, body, renewed(inputs.slice(2)));
  const next = names.map((name) => outputNamed(body, results, name));
  const [goOn] = inlineByName(node, builder, condition, renewed(next));
  const starts = next.map(({ ref: { dtype } }, place) => {
    if (carried[place]) return carried[place].ref;
    builder.input(String(2 + place), dtype);
    return node.filled(0, dtype, [0]);
  });

  const [first] = inlineByName(node, node.builder, condition, initial);
  const refs = node.applyAll('loop', [undefined, first.ref, ...starts], { body: build(builder, [goOn, ...next]) });
  const finals = tagLike(refs, next);
  const byInput = renewed(finals);
  return outputs.map((name) => finals[names.indexOf(name)] ?? byInput.get(name));
}

export const controlTranslators: Translators = {
  If(node, condition) {
    const fields = node.parameters(Tag.If);
    const tensors = aliased(node, aliasesIn(fields, If.inputs));
    const [[whenTrue, results], [whenFalse]] = [If.whenTrue, If.whenFalse].map((slot, side) => {
      const builder = createGraph();
      const subgraph = node.translation.subgraph(fields.string(slot));
      const all = inlineByName(node, builder, subgraph, tensors);
      const named = aliasesIn(fields, If.outputs).map((names) => outputNamed(subgraph, all, names[side]));
      const chosen = named.length > 0 ? named : all;
      return [build(builder, chosen), chosen] as const;
    });
    return tagLike(node.applyAll('if', [condition], { whenTrue, whenFalse }), results);
  },

  While(node, ...inputs) {
    if (node.optional(Tag.Loop)) return regionLoop(node);
    const fields = node.parameters(Tag.While);
    const body = node.translation.subgraph(fields.string(While.body));
    if (fields.string(While.condition)) return conditionedLoop(node, fields, body);
    // This is ONNX's Loop, with the same inputs and outputs.
    const [builder, given] = startLoop('NCHW', node.inputs.slice(2));
    const results = node.translation.inline(builder, body, given);
    return tagLike(node.applyAll('loop', inputs, { body: build(builder, results) }), results.slice(1));
  },
};
