import type { Graph, ReadOptions } from '@tensel/graph';
import { Translation } from './translation.ts';

/** Reads an `.mnn` file. The graph keeps nothing of `bytes`. */
export async function readMnn(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  return new Translation(bytes, options).toGraph(options.outputs);
}
