import type { GraphBuilder, Ref } from '@tensel/graph';
import type { Attribute, Opsets, StoredTensor } from './model.ts';

/** The graph, subgraph or function whose nodes are being converted, with the names that it has given so far. */
export interface Scope {
  readonly builder: GraphBuilder;
  readonly refs: Map<string, Ref | undefined>;
  readonly initializers: ReadonlyMap<string, StoredTensor>;
  /** The names that a needed node reads, or that are wanted as outputs. */
  readonly used: ReadonlySet<string>;
  readonly opsets: Opsets;
  readonly depth: number;
  readonly parent?: Scope;
  /** Within a function: the attributes of its call. */
  readonly given?: ReadonlyMap<string, Attribute>;
}

/** What a subgraph or a function takes over from the place where it is used. */
export type Surroundings = Omit<Scope, 'refs' | 'initializers' | 'used'>;
