/** What the readers of model files take. */
export interface ReadOptions {
  /** The names of the tensors to return, in place of the model's own outputs. Only what they need is read. */
  outputs?: readonly string[];
  /**
   * Fetches weights that lie outside the model file: ONNX gives the relative path that the file names,
   * and MNN, whose weights lie at the model's own path plus `.weight`, gives `undefined`.
   */
  readExternal?: (path: string | undefined) => Promise<Uint8Array>;
  signal?: AbortSignal;
}
