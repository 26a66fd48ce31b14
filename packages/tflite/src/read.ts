import type { Graph, ReadOptions } from '@tensel/graph';
import { Translation } from './translation.ts';

/** Reads a `.tflite` file. The graph keeps views of `bytes`: leave them unchanged. */
export async function readTflite(bytes: Uint8Array, options: ReadOptions = {}): Promise<Graph> {
  return new Translation(bytes, options).toGraph();
}
