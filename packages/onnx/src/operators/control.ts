import { createGraph } from '@tensel/graph';
import type { Conversions } from '../node.ts';

export const controlConversions: Conversions = {
  If: (node, [condition]) =>
    node.applyAll('if', [condition], {
      whenTrue: node.subgraph('then_branch', createGraph(), []),
      whenFalse: node.subgraph('else_branch', createGraph(), []),
    }),
  Loop(node, [limit, condition, ...carried]) {
    const builder = createGraph();
    const dtypes = ['int64', 'bool', ...carried.map((ref) => ref.dtype)] as const;
    const inputs = dtypes.map((dtype, index) => builder.input(String(index), dtype));
    return node.applyAll('loop', [limit, condition, ...carried], { body: node.subgraph('body', builder, inputs) });
  },
};
