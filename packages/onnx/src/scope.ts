import type { GraphBuilder, Ref } from '@tensel/graph';
import type { Attribute, Opsets, StoredTensor } from './model.ts';

/** The graph, subgraph or function whose nodes are being converted, with the names that it has given so far. */
export interface Scope {
  readonly builder: GraphBuilder;
  readonly refs: Map<string, Ref | undefined>;
  readonly initializers: ReadonlyMap<string, StoredTensor>;
  readonly opsets: Opsets;
  readonly depth: number;
  readonly parent?: Scope;
  /** Within a function: the attributes of its call. */
  readonly given?: ReadonlyMap<string, Attribute>;
}
