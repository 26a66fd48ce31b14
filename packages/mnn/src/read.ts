import type { Graph, ReadOptions } from '@tensel/graph';
import { Translation } from './translation.ts';
import { NEEDS_WEIGHT_FILE } from './weight-store.ts';

/** Reads an `.mnn` file. The graph keeps nothing of `bytes`. */
export async function readMnn(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  const translation = new Translation(bytes, options);
  try {
    return await translation.toGraph(options.outputs);
  } catch (error) {
    if (error !== NEEDS_WEIGHT_FILE) throw error;
    return new Translation(bytes, options, await translation.readExternal(undefined)).toGraph(options.outputs);
  }
}
