// Zeros around a convolution's input, as TensorFlow's models have them, become its own padding.

import { scalarOf } from '../fusions/match.ts';
import { Graph, type GraphNode, type Ref } from '../graph.ts';
import { numbersOf } from '../shapes/rules.ts';

function padded(conv: GraphNode, pad: GraphNode | undefined): GraphNode | undefined {
  if (!pad || (pad.attributes.mode ?? 'constant') !== 'constant') return undefined;
  const [x, given, fill, axes] = pad.inputs;
  const amounts = numbersOf(given);
  const rank = conv.inputs[1]?.constant?.shape.length ?? 0;
  const [filling, zero] = [fill, conv.operator === 'byteConv' ? conv.inputs[2] : undefined].map((ref) =>
    ref ? scalarOf(ref) : 0,
  );
  if (axes || zero === undefined || filling !== zero || amounts?.length !== 2 * rank) return undefined;
  const added = amounts.filter((_, index) => index % rank >= 2);
  const isSpatial = amounts.every((amount, index) => (index % rank >= 2 ? amount >= 0 : amount === 0));
  const own = conv.attributes.padding ?? added.map(() => 0);
  if (!isSpatial || !Array.isArray(own) || own.length !== added.length) return undefined;
  const padding = added.map((amount, index) => amount + own[index]);
  return { ...conv, inputs: conv.inputs.with(0, x), attributes: { ...conv.attributes, padding } };
}

export function foldPadding({ inputs, outputs, nodes }: Graph): Graph {
  const pads = new Map(nodes.filter(({ operator }) => operator === 'pad').map((node) => [node.outputs[0], node]));
  const folded = nodes.map(
    (node) =>
      ((node.operator === 'conv' || node.operator === 'byteConv') && padded(node, pads.get(node.inputs[0] as Ref))) ||
      node,
  );
  return new Graph(inputs, outputs, folded);
}
