// `If` and `Loop` for a model that may pass sequences through them. The graph's own take tensors alone.
import type { Graph, Output, Ref } from '@tensel/graph';
import type { NodeBuilder } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { StoredGraph } from '../model.ts';
import type { Conversions, OnnxNode } from '../node.ts';
import { namesUsedBy } from '../order.ts';
import { isSequence, type ListedItems, type Sequence } from '../sequence.ts';
import { loop, startInner } from './control.ts';
import { joined, raggedSequence, shapeRowOf } from './ragged.ts';
import { copyOf, listOf, raggedOf } from './sequences.ts';

const listedIn = (value: Ref): ListedItems | undefined =>
  isSequence(value) && 'list' in value.items ? value.items : undefined;

const build = ({ builder }: NodeBuilder, outputs: readonly Output[]): Graph => builder.build(Object.entries(outputs));

function tensorsOf(node: OnnxNode, sequence: Ref, target?: NodeBuilder): Ref[] {
  const { elements, shapes } = raggedOf(node, sequence, target);
  return [elements, shapes];
}

/** Lists of one length leave the branches tensor by tensor, and any other sequences as ragged ones. */
function branching(node: OnnxNode, [condition]: Ref[]): Ref[] {
  const sides = ['then_branch', 'else_branch'].map((name) => {
    const [inner] = startInner(node, []);
    return { inner, outputs: node.inline(name, inner.builder, []) };
  });
  const [first, second] = sides.map(({ outputs }) => outputs.map(({ ref }) => ref));
  if (`${first.map(isSequence)}` !== `${second.map(isSequence)}`) invalidModel('its branches give different outputs');
  const lengths = first.map((value, place) => {
    const length = listedIn(value)?.length;
    return length === listedIn(second[place])?.length ? length : undefined;
  });
  const [whenTrue, whenFalse] = sides.map(({ inner, outputs }) => {
    const tensors = outputs.flatMap((output, place): Output[] => {
      if (!isSequence(output.ref)) return [output];
      if (lengths[place] === undefined) return tensorsOf(node, output.ref, inner);
      return copyOf(node, output.ref.items as ListedItems);
    });
    return build(inner, tensors);
  });
  const results = [...node.applyAll('if', [condition], { whenTrue, whenFalse })];
  return first.map((value, place) => {
    const length = lengths[place];
    if (length !== undefined) return listOf(results.splice(0, length), value.dtype);
    return isSequence(value) ? takeRagged(results) : (results.shift() as Ref);
  });
}

function takeRagged(tensors: Ref[]): Sequence {
  const [elements, shapes] = tensors.splice(0, 2);
  return raggedSequence({ elements, shapes });
}

/** Whether all that a loop's body does with a carried sequence is to append one tensor. */
function onlyAppends({ inputs, outputs, nodes }: StoredGraph, place: number): boolean {
  const outputNames = outputs.map(({ name }) => name);
  const uses = [...nodes.flatMap(namesUsedBy), ...outputNames];
  let [name, appended] = [inputs[2 + place]?.name, 0];
  // The way from the input to the output may also lead through a few copies.
  for (let hops = 0; hops < 4 && uses.indexOf(name) === uses.lastIndexOf(name); hops++) {
    if (name === outputNames[1 + place]) return appended === 1;
    const user = nodes.find((each) => each.inputs[0] === name);
    if (user?.operator === 'SequenceInsert' && !user.inputs[2]) appended++;
    else if (user?.operator !== 'Identity') return false;
    [name] = user.outputs;
  }
  return false;
}

/** A sequence that only grows is not carried, which would copy it in every iteration: the loop collects what is added. */
function looping(node: OnnxNode, [limit, condition, ...carried]: Ref[]): Ref[] {
  const stored = node.attribute('body')?.graph ?? node.lacks('body');
  const grows = carried.map((value, place) => isSequence(value) && onlyAppends(stored, place));
  const carriedTensors = (values: readonly Ref[], target?: NodeBuilder): Ref[] =>
    values.flatMap((value, place) => {
      if (isSequence(value) !== isSequence(carried[place])) invalidModel('its body does not give what it takes');
      return grows[place] ? [] : isSequence(value) ? tensorsOf(node, value, target) : [value];
    });
  const carriedValues = (tensors: Ref[], grown: (start: Ref) => Ref): Ref[] =>
    carried.map((value, place) => {
      if (grows[place]) return grown(value);
      return isSequence(value) ? takeRagged(tensors) : (tensors.shift() as Ref);
    });

  const initial = carriedTensors(carried);
  const [inner, [iteration, goesOn, ...given]] = startInner(node, [
    'int64',
    'bool',
    ...initial.map(({ dtype }) => dtype),
  ]);
  const values = carriedValues(given, ({ dtype }) => listOf([], dtype));
  const [next, ...outputs] = node.inline('body', inner.builder, [iteration, goesOn, ...values]);
  const renewed = outputs.splice(0, carried.length).map(({ ref }) => ref);
  if ([next, ...outputs].some(({ ref }) => isSequence(ref))) invalidModel('its body gives a sequence to stack');
  const added = renewed.flatMap((value, place) => (grows[place] ? (listedIn(value)?.list ?? []) : []));
  const rows = added.map((item) => shapeRowOf(inner, item));
  const body = build(inner, [next, ...carriedTensors(renewed, inner), ...added, ...rows, ...outputs]);

  const results = [...loop(node, [limit, condition, ...initial], body, added.length)];
  const [elements, shapes] = [0, 1].map(() => results.splice(initial.length, added.length));
  const finals = carriedValues(results, (start) => {
    const collected = { elements: elements.shift() as Ref, shapes: shapes.shift() as Ref };
    return raggedSequence(listedIn(start)?.length === 0 ? collected : joined(node, [raggedOf(node, start), collected]));
  });
  return [...finals, ...results];
}

export const sequenceControlConversions: Conversions = { If: branching, Loop: looping };
