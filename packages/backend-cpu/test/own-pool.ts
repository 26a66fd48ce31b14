import { createBackendOn } from '../src/backend.ts';
import { Heap } from '../src/runtime/heap.ts';
import { ThreadPool } from '../src/runtime/thread-pool.ts';
import { createWasmTarget } from '../src/wasm/target.ts';

/** Threads and a heap that the models of other test files do not share. */
export function ownPool() {
  const pool = new ThreadPool(new Heap());
  return { pool, heap: pool.heap, createBackend: (options = {}) => createBackendOn(createWasmTarget(), options, pool) };
}
