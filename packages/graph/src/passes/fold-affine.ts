// Folds what scales and shifts each channel of a convolution's result into its weights and bias.

import { isPauseDue, pause } from '@tensel/ir/internal';
import { scalarTypes, sizeOf, type WideTensor } from '@tensel/ops/internal';
import { isCompact } from '../constant-ref.ts';
import { Graph, type GraphNode, type Ref, usesOf } from '../graph.ts';

/** `x * scale + shift`, for one channel. */
type Affine = (channel: number) => [scale: number, shift: number];

/** Halves count too: they are computed in float32. */
const isFloat32 = (ref: Ref | undefined): ref is Ref & { constant: WideTensor & { data: Float32Array } } =>
  ref?.constant !== undefined && scalarTypes[ref.dtype] === 'f32';

function batchNormAffine({ inputs, attributes }: GraphNode, channels: number): Affine | undefined {
  const parameters = inputs.slice(1);
  if (!parameters.every(isFloat32) || parameters.some((ref) => sizeOf(ref.constant.shape) !== channels))
    return undefined;
  const [scale, bias, mean, variance] = parameters.map((ref) => ref.constant.data);
  return (channel) => {
    const factor = scale[channel] / Math.sqrt(variance[channel] + (attributes.epsilon as number));
    return [factor, bias[channel] - mean[channel] * factor];
  };
}

function affineOf(node: GraphNode, result: Ref, rank: number, channels: number): Affine | undefined {
  const { operator, inputs } = node;
  if (operator === 'batchNorm') return batchNormAffine(node, channels);
  if (
    operator !== 'add' &&
    operator !== 'mul' &&
    !((operator === 'sub' || operator === 'div') && inputs[0] === result)
  ) {
    return undefined;
  }
  const other = inputs.find((ref) => ref !== result);
  if (!isFloat32(other) || other.constant.shape.length > rank) return undefined;
  const { shape, data } = other.constant;
  if (data.length !== 1 && !(data.length === channels && shape.at(1 - rank) === channels)) return undefined;
  return (channel) => {
    const value = data[channel % data.length];
    if (operator === 'add' || operator === 'sub') return [1, operator === 'add' ? value : -value];
    return [operator === 'mul' ? value : 1 / value, 0];
  };
}

function scaledWeights({ dtype, shape, data }: WideTensor, scales: Float64Array, transposedGroups?: number): Ref {
  const scaled = new Float32Array(data.length);
  // Transposed weights are [inputs, outputs / groups, ...]; the others are [outputs, ...].
  const run = sizeOf(shape.slice(transposedGroups ? 2 : 1));
  for (let start = 0, index = 0; start < data.length; start += run, index++) {
    const group = transposedGroups ? Math.floor((start * transposedGroups) / data.length) : 0;
    const scale = scales[transposedGroups ? group * shape[1] + (index % shape[1]) : index];
    for (let place = start; place < start + run; place++) scaled[place] = (data[place] as number) * scale;
  }
  return { dtype, constant: { dtype, shape, data: scaled } };
}

export async function foldAffine(graph: Graph, signal?: AbortSignal): Promise<Graph> {
  const users = new Map<Ref, GraphNode | 'several'>(graph.outputs.map((port) => [port.ref, 'several']));
  for (const node of graph.nodes) for (const ref of usesOf(node)) users.set(ref, users.has(ref) ? 'several' : node);
  const absorbed = new Set<GraphNode>();

  const foldInto = (node: GraphNode): GraphNode => {
    const [input, weights, bias] = node.inputs;
    if (!isFloat32(weights) || (bias && !isFloat32(bias))) return node;
    const { shape } = weights.constant;
    const transposedGroups = node.operator === 'convTranspose' ? ((node.attributes.groups as number) ?? 1) : undefined;
    const channels = transposedGroups ? shape[1] * transposedGroups : shape[0];
    const isSound = shape.length >= 3 && channels > 0 && shape[0] % (transposedGroups ?? 1) === 0;
    if (!isSound || (bias && sizeOf(bias.constant.shape) !== channels)) return node;

    // Scaled halves or levels would have to be float32. Their scales are left to the epilogue.
    const staysCompact = isCompact(weights.constant);
    const scales = new Float64Array(channels).fill(1);
    const shifts = bias ? Float64Array.from(bias.constant.data) : new Float64Array(channels);
    let [result] = node.outputs;
    for (let next = users.get(result); typeof next === 'object'; next = users.get(result)) {
      const affine = affineOf(next, result, shape.length, channels);
      const pairs = affine ? Array.from(scales, (_, channel) => affine(channel)) : [];
      if (!affine || !pairs.every(([scale]) => (staysCompact ? scale === 1 : Number.isFinite(scale)))) break;
      pairs.forEach(([scale, shift], channel) => {
        scales[channel] *= scale;
        shifts[channel] = shifts[channel] * scale + shift;
      });
      absorbed.add(next);
      [result] = next.outputs;
    }
    if (result === node.outputs[0]) return node;

    const { dtype } = weights;
    const newWeights = scales.every((scale) => scale === 1)
      ? weights
      : scaledWeights(weights.constant, scales, transposedGroups);
    const newBias = { dtype, constant: { dtype, shape: [channels], data: Float32Array.from(shifts) } };
    return { ...node, inputs: [input, newWeights, newBias], outputs: [result] };
  };

  const nodes: GraphNode[] = [];
  for (const node of graph.nodes) {
    if (isPauseDue()) await pause(signal);
    nodes.push(node.operator === 'conv' || node.operator === 'convTranspose' ? foldInto(node) : node);
  }
  return new Graph(
    graph.inputs,
    graph.outputs,
    nodes.filter((node) => !absorbed.has(node)),
  );
}
