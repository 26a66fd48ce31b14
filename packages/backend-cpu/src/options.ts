export interface CpuOptions {
  /** The most threads to use, the caller's included. Default: the cores available, up to 8. */
  threads?: number;
  /** The most bytes that a run may take for its tensors, weights aside. Default 2 GiB. */
  memoryLimit?: number;
}
