import type { Ref } from '@tensel/graph';
import { FAR, NodeBuilder, startBody } from '@tensel/graph/internal';
import type { DType } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';
import { isSequence } from '../sequence.ts';
import { addedInLoop, listAfterLoop, listInLoop } from './sequences.ts';

const dtypesOf = (refs: Ref[]): DType[] => refs.map((ref) => ref.dtype);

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
  /** A list is not carried: the loop collects each iteration's tensor and its shape. */
  Loop(node, [limit, condition, ...carried]) {
    const tensors = carried.filter((ref) => !isSequence(ref));
    const [builder, inputs] = startBody(['int64', 'bool', ...dtypesOf(tensors)]);
    const lists = [...carried.entries()].filter(([, ref]) => isSequence(ref));
    for (const [place, list] of lists) inputs.splice(2 + place, 0, listInLoop(node, list));
    const body = node.subgraph('body', builder, inputs, (outputs) => {
      const items = lists.map(([place, list]) => addedInLoop(node, list, outputs[1 + place].ref));
      const collected = [...items, ...items.map((item) => builder.apply('shape', [item]))].map((ref) => ({
        ref,
        shape: null,
      }));
      return outputs
        .filter((_, index) => !isSequence(carried[index - 1]))
        .toSpliced(1 + tensors.length, 0, ...collected);
    });
    // ONNX Runtime heeds the body's condition even where the loop is given none.
    const first = condition ?? node.builder.constant({ dtype: 'bool', shape: [], data: Uint8Array.of(1) });
    const results = [...node.applyAll('loop', [limit, first, ...tensors], { body, ragged: lists.length })];
    const collected = results.splice(tensors.length, 2 * lists.length);
    for (const [index, [place]] of lists.entries()) {
      results.splice(place, 0, listAfterLoop([collected[index], collected[lists.length + index]]));
    }
    return results;
  },
  Scan(node, inputs) {
    if (node.opset > 8) return scanInto(node, inputs);
    // At opset 8 every tensor had a batch axis as well.
    const [lengths, ...batches] = inputs;
    if (lengths) node.refuse('sequence_lens');
    const [builder, items] = startBody(dtypesOf(batches));
    const body = builder.build(Object.entries(scanInto(node, items, new NodeBuilder(builder))));
    return node.applyAll('eachSlice', batches, { body, sliced: batches.length });
  },
};
