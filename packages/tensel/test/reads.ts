import { BackendBuffer } from '@tensel/ir/internal';
import { onTestFinished, vi } from 'vitest';

/** The backends' buffers that are copied to the host from now until the test ends. */
export function watchReads() {
  const reads = [];
  const watched = new Set();
  // A run retains every buffer that it is given or makes, which is how each backend's class is found.
  const { retain } = BackendBuffer.prototype;
  vi.spyOn(BackendBuffer.prototype, 'retain').mockImplementation(function () {
    const prototype = Object.getPrototypeOf(this);
    if (!watched.has(prototype)) {
      const { read } = prototype;
      watched.add(prototype);
      vi.spyOn(prototype, 'read').mockImplementation(function () {
        reads.push(this);
        return read.call(this);
      });
    }
    retain.call(this);
  });
  onTestFinished(() => vi.restoreAllMocks());
  return reads;
}
