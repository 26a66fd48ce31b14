// A heap in which each block ends at a page that faults, and starts after another. The bytes between those pages and
// the block's own are canaries. So a stray access ends the process, and a stray write near a block fails its release.
import koffi from 'koffi';
import { blockSize, Heap } from '../../backend-cpu/src/runtime/heap.ts';
import { ThreadPool } from '../../backend-cpu/src/runtime/thread-pool.ts';

const PAGE = 4096;
const CANARY = 0xff;
const [NONE, READ_WRITE] = [0, 3];
const roundUp = (bytes) => Math.ceil(bytes / PAGE) * PAGE;

export class GuardedHeap extends Heap {
  #blocks = new Map();
  #mprotect = koffi.load(null).func('mprotect', 'int', ['uint64', 'size_t', 'int']);

  allocate(bytes) {
    const room = roundUp(blockSize(bytes));
    const outer = super.allocate(room + 3 * PAGE);
    const start = roundUp(outer) + PAGE;
    const block = { outer, start, end: start + room };
    const address = block.end - blockSize(bytes);
    // As floats these bytes are NaN, which shows up a result that depends on what was never written.
    this.array('u8', start, room).fill(CANARY);
    this.#blocks.set(address, block);
    for (const each of this.#grewFrom === this.words() ? [block] : this.#blocks.values()) this.#protect(each, NONE);
    this.#grewFrom = this.words();
    return address;
  }

  /** Growing makes all pages accessible again. */
  #grewFrom;

  free(address, bytes) {
    const block = this.#blocks.get(address);
    const { outer, start, end } = block;
    const around = [this.array('u8', start, address - start), this.array('u8', address + bytes, end - address - bytes)];
    const isIntact = around.every((canaries) => canaries.every((byte) => byte === CANARY));
    this.#blocks.delete(address);
    this.#protect(block, READ_WRITE);
    super.free(outer, end - start + 3 * PAGE);
    if (!isIntact) throw new Error(`a kernel has written beside a block of ${bytes} bytes`);
  }

  #protect({ start, end }, access) {
    const base = koffi.address(new Uint8Array(this.memory.buffer));
    for (const page of [start - PAGE, end]) {
      if (this.#mprotect(base + BigInt(page), PAGE, access) !== 0) throw new Error('mprotect fails');
    }
  }
}

let pool: ThreadPool | undefined;

export function guardedPool() {
  pool ??= new ThreadPool(new GuardedHeap());
  return pool;
}
