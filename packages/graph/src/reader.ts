import type { PortInfo, TensorInfo } from './graph.ts';

export const MAX_NODES = 100_000;
/** How deep subgraphs may nest. */
export const MAX_DEPTH = 32;

/** What the readers of model files take. */
export interface ReadOptions {
  /** The names of the tensors to return, in place of the model's own outputs. Only what they need is read. */
  outputs?: readonly string[];
  /**
   * Fetches weights that lie outside the model file: ONNX gives the relative path that the file names,
   * and MNN, whose weights lie at the model's own path plus `.weight`, gives `undefined`.
   */
  readExternal?: (path: string | undefined) => Promise<Uint8Array>;
  /** With one, the reader lets the event loop turn between nodes: leave the bytes unchanged until it has done. */
  signal?: AbortSignal;
  /** The reader may move weights about in the bytes, which saves copying them. The bytes cannot be read again. */
  ownsBytes?: boolean;
}

/** A node as its file has it, with tensors by name. */
export interface OutlineNode {
  name: string;
  operator: string;
  inputs: readonly string[];
  outputs: readonly string[];
  /** Its branches, or a loop's body. In a damaged file, a body may hold itself. */
  bodies?: OutlineBody[];
}

export interface OutlineBody extends Pick<OutlineNode, 'name' | 'inputs' | 'outputs'> {
  nodes: OutlineNode[];
}

export interface OutlinePort extends Pick<PortInfo, 'name' | 'shape' | 'quantization'> {
  /** `null` where the file does not say, or names a type that Tensel lacks. */
  dtype: TensorInfo['dtype'] | null;
}

/** What a model file holds, whether or not Tensel can run it. */
export interface Outline {
  inputs: OutlinePort[];
  outputs: OutlinePort[];
  nodes: OutlineNode[];
  /** The nodes of branches, loops and functions. */
  innerNodes: OutlineNode[];
  /** The paths of the weight files that the model names. */
  externalFiles?: string[];
}
