// Quantised and half-precision files take and give other types than float32. Jobs see float32 alone.
// Only TFLite states a port's quantisation, so it is read from the nodes, which serves every format.
import { createGraph } from '@tensel/graph';
import { Graph, type GraphNode, type Port, type Ref } from '@tensel/graph/internal';

/** `value = (level - zeroPoint) * scale`. */
export interface Quantization {
  scale: number;
  zeroPoint: number;
}

function quantizationIn({ inputs: [, scale, zeroPoint] }: GraphNode): Quantization {
  return { scale: Number(scale?.constant?.data[0] ?? 1), zeroPoint: Number(zeroPoint?.constant?.data[0] ?? 0) };
}

/** Looks past the nodes that only move the levels about, such as a transposition. */
function quantizationAfter(nodes: readonly GraphNode[], levels: Ref): Quantization | undefined {
  let ref = levels;
  for (const node of nodes) {
    if (node.inputs[0] !== ref) continue;
    if (node.operator === 'dequantize') return quantizationIn(node);
    if (node.outputs[0].dtype === ref.dtype) ref = node.outputs[0];
  }
  return undefined;
}

function quantizationBefore(nodes: readonly GraphNode[], levels: Ref): Quantization | undefined {
  let ref: Ref | undefined = levels;
  for (const node of nodes.toReversed()) {
    if (ref?.dtype !== levels.dtype || !node.outputs.includes(ref)) continue;
    if (node.operator === 'quantize') return quantizationIn(node);
    ref = node.inputs[0];
  }
  return undefined;
}

/** What the first input's bytes stand for, if it takes bytes. Where the file does not say, a picture's levels. */
export function inputQuantizationOf({ inputs: [{ dtype, ref }], nodes }: Graph): Quantization | undefined {
  if (dtype !== 'uint8' && dtype !== 'int8') return undefined;
  return quantizationAfter(nodes, ref) ?? { scale: 1, zeroPoint: dtype === 'int8' ? -128 : 0 };
}

function floatInput(graph: Graph): { port: Port; nodes: GraphNode[] } {
  const [port] = graph.inputs;
  const { dtype } = port;
  if (dtype === 'float32') return { port, nodes: [] };
  const builder = createGraph();
  const ref = builder.input(port.name, 'float32');
  const quantization = inputQuantizationOf(graph);
  const converted = quantization
    ? builder.apply('quantize', [ref, quantization.scale, quantization.zeroPoint], { dtype, axis: 0 })
    : builder.apply('cast', [ref], { to: dtype });
  const [node] = builder.build({ converted }).nodes;
  return { port: { ...port, dtype: 'float32', ref }, nodes: [{ ...node, outputs: [port.ref] }] };
}

function floatOutput(graph: Graph, port: Port): { port: Port; nodes: readonly GraphNode[] } {
  if (port.dtype === 'float32') return { port, nodes: [] };
  const builder = createGraph();
  const quantization = quantizationBefore(graph.nodes, port.ref);
  let ref = builder.apply('cast', [port.ref], { to: 'float32' });
  if (quantization)
    ref = builder.apply('mul', [builder.apply('sub', [ref, quantization.zeroPoint]), quantization.scale]);
  return { port: { ...port, dtype: 'float32', ref }, nodes: builder.build({ ref }).nodes };
}

/** The graph of one input, taking and giving the real values that its own types stand for. */
export function withFloatPorts(graph: Graph): Graph {
  const input = floatInput(graph);
  const outputs = graph.outputs.map((port) => floatOutput(graph, port));
  const nodes = [...input.nodes, ...graph.nodes, ...outputs.flatMap((output) => output.nodes)];
  return new Graph(
    [input.port],
    outputs.map(({ port }) => port),
    nodes,
    { ...graph.facts, overridable: undefined },
  );
}
