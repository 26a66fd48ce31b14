// Puts one node in the place of the patterns that exporters spell out. What is left unused is pruned afterwards.

import { type Scalar, sizeOf } from '@tensel/ops/internal';
import { Graph, type GraphNode, type Ref } from '../graph.ts';
import type { OperatorName } from '../operators/table.ts';

/** The node that makes a ref, if it is one of these operators. */
type MakerOf = (ref: Ref | undefined, ...operators: OperatorName[]) => GraphNode | undefined;

function valuesOf(ref: Ref | undefined): number[] | undefined {
  const constant = ref?.constant;
  return constant && sizeOf(constant.shape) <= 16 ? Array.from(constant.data as ArrayLike<Scalar>, Number) : undefined;
}

function scalarOf(ref: Ref | undefined): number | undefined {
  const values = valuesOf(ref);
  return values?.length === 1 && (ref?.constant?.shape.length ?? 0) <= 1 ? values[0] : undefined;
}

/** Zeros around a convolution's input, as TensorFlow's models have them, become its own padding. */
function foldPadding(conv: GraphNode, makerOf: MakerOf): GraphNode | undefined {
  const pad = makerOf(conv.inputs[0], 'pad');
  if (!pad || (pad.attributes.mode ?? 'constant') !== 'constant') return undefined;
  const [x, given, fill, axes] = pad.inputs;
  const amounts = valuesOf(given);
  const rank = conv.inputs[1]?.constant?.shape.length ?? 0;
  if (axes || (fill && scalarOf(fill) !== 0) || amounts?.length !== 2 * rank) return undefined;
  const added = amounts.filter((_, index) => index % rank >= 2);
  const isSpatial = amounts.every((amount, index) => (index % rank >= 2 ? amount >= 0 : amount === 0));
  const own = conv.attributes.padding ?? added.map(() => 0);
  if (!isSpatial || !Array.isArray(own) || own.length !== added.length) return undefined;
  const padding = added.map((amount, index) => amount + own[index]);
  return { ...conv, inputs: conv.inputs.with(0, x), attributes: { ...conv.attributes, padding } };
}

/** `(x - mean(x)) / sqrt(mean((x - mean(x))²) + epsilon)` along the last axis: layer norm before ONNX had an operator. */
function findLayerNorm(division: GraphNode, makerOf: MakerOf): GraphNode | undefined {
  const averaged = (ref: Ref | undefined): Ref | undefined => {
    const { attributes, inputs } = makerOf(ref, 'reduce') ?? {};
    const isRowMean = attributes?.operation === 'mean' && attributes.keepAxes && scalarOf(inputs?.[1]) === -1;
    return isRowMean ? inputs?.[0] : undefined;
  };
  const [centred, deviation] = division.inputs;
  const [x, mean] = makerOf(centred, 'sub')?.inputs ?? [];
  const [variance, addend] = makerOf(makerOf(deviation, 'sqrt')?.inputs[0], 'add')?.inputs ?? [];
  const epsilon = scalarOf(addend);
  const square = makerOf(averaged(variance), 'pow', 'mul');
  if (!x?.dtype.startsWith('float') || !square || averaged(mean) !== x || epsilon === undefined) return undefined;
  const [base, other] = square.inputs;
  if (base !== centred || (square.operator === 'pow' ? scalarOf(other) !== 2 : other !== centred)) return undefined;
  return { ...division, operator: 'layerNorm', inputs: [x], attributes: { axis: -1, epsilon } };
}

export function rewritePatterns({ inputs, outputs, nodes }: Graph): Graph {
  const makers = new Map(nodes.map((node) => [node.outputs[0], node]));
  const makerOf: MakerOf = (ref, ...operators) => {
    const maker = ref && makers.get(ref);
    return maker && operators.includes(maker.operator as OperatorName) ? maker : undefined;
  };
  const rewritten = nodes.map((node) => {
    if (node.operator === 'conv') return foldPadding(node, makerOf) ?? node;
    return node.operator === 'div' ? (findLayerNorm(node, makerOf) ?? node) : node;
  });
  return new Graph(inputs, outputs, rewritten);
}
