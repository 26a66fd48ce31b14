// One heap and one set of threads serve all models: engines are slow to give a dropped memory back, and refuse more than
// a few. Both are held weakly. A memory cannot shrink, so the system gets it back only when the last model and the last
// kept tensor have gone.
import { Heap } from './heap.ts';
import { ThreadPool } from './thread-pool.ts';

let sharedHeap: WeakRef<Heap> | undefined;
/** A kept tensor refers to the heap alone. */
const poolsByHeap = new WeakMap<Heap, ThreadPool>();

export function sharedThreadPool(): ThreadPool {
  const heap = sharedHeap?.deref();
  if (heap) return poolsByHeap.get(heap) as ThreadPool;
  const pool = new ThreadPool(new Heap());
  sharedHeap = new WeakRef(pool.heap);
  poolsByHeap.set(pool.heap, pool);
  return pool;
}
