import type { Graph, Ref } from '@tensel/graph';
import { FAR, NodeBuilder, startBody } from '@tensel/graph/internal';
import type { DType } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';

const dtypesOf = (refs: Ref[]): DType[] => refs.map((ref) => ref.dtype);

/** A subgraph under construction, and its inputs. Its nodes are blamed on the one that holds it. */
export function startInner({ builder: outer }: NodeBuilder, dtypes: readonly DType[]): [NodeBuilder, Ref[]] {
  const [builder, inputs] = startBody(dtypes);
  builder.origin = outer.origin;
  return [new NodeBuilder(builder), inputs];
}

/** ONNX Runtime heeds the body's condition even where the loop is given none. */
export function loop(node: OnnxNode, [limit, condition, ...carried]: Ref[], body: Graph, ragged?: number): Ref[] {
  const first = condition ?? node.builder.constant({ dtype: 'bool', shape: [], data: Uint8Array.of(1) });
  return node.applyAll('loop', [limit, first, ...carried], { body, ragged });
}

function reversed(node: NodeBuilder, x: Ref, direction: number | undefined): Ref {
  return direction ? node.slice(x, [-1], [-FAR], [0], [-1]) : x;
}

function scanInto(node: OnnxNode, inputs: Ref[], target: NodeBuilder = node): Ref[] {
  const sliced = node.number('num_scan_inputs');
  const carried = inputs.length - sliced;
  const [inputAxes, inputDirections = node.numbers('directions'), outputAxes, outputDirections] = [
    'input_axes',
    'input_directions',
    'output_axes',
    'output_directions',
  ].map((name) => node.numbers(`scan_${name}`));
  const sequences = inputs
    .slice(carried)
    .map((x, index) => reversed(target, target.moveAxis(x, inputAxes?.[index] ?? 0, 0), inputDirections?.[index]));
  const body = node.subgraph('body', ...startBody(dtypesOf(inputs)));
  const results = target.applyAll('eachSlice', [...inputs.slice(0, carried), ...sequences], { body, sliced });
  const stacks = results
    .slice(carried)
    .map((x, index) => target.moveAxis(reversed(target, x, outputDirections?.[index]), 0, outputAxes?.[index] ?? 0));
  return [...results.slice(0, carried), ...stacks];
}

export const controlConversions: Conversions = {
  If: (node, [condition]) =>
    node.applyAll('if', [condition], {
      whenTrue: node.subgraph('then_branch', ...startBody([])),
      whenFalse: node.subgraph('else_branch', ...startBody([])),
    }),
  Loop: (node, inputs) =>
    loop(node, inputs, node.subgraph('body', ...startBody(['int64', 'bool', ...dtypesOf(inputs.slice(2))]))),
  Scan(node, inputs) {
    if (node.opset > 8) return scanInto(node, inputs);
    // At opset 8 every tensor had a batch axis as well.
    const [lengths, ...batches] = inputs;
    if (lengths) node.refuse('sequence_lens');
    const [inner, items] = startInner(node, dtypesOf(batches));
    const body = inner.builder.build(Object.entries(scanInto(node, items, inner)));
    return node.applyAll('eachSlice', batches, { body, sliced: batches.length });
  },
};
