import { general } from '../forms.ts';
import { RCX } from '../machine.ts';
import type { Koffi, Platform } from './system.ts';

const [READ, WRITE, EXECUTE] = [1, 2, 4];
const PRIVATE_ANONYMOUS = 0x22;
const HUGE_PAGES = 14;
const FAILED = -1;

export function openLinux(koffi: Koffi): Platform {
  const library = koffi.load(null);
  const mmap = library.func('mmap', 'int64', ['uint64', 'size_t', 'int', 'int', 'int', 'int64']);
  const munmap = library.func('munmap', 'int', ['uint64', 'size_t']);
  const mprotect = library.func('mprotect', 'int', ['uint64', 'size_t', 'int']);
  const madvise = library.func('madvise', 'int', ['uint64', 'size_t', 'int']);
  const memcpy = library.func('memcpy', 'void', ['uint64', 'const uint8_t *', 'size_t']);
  return {
    load(code) {
      const address = Number(mmap(0, code.length, READ | WRITE, PRIVATE_ANONYMOUS, -1, 0));
      if (address === FAILED) throw new Error(`the system gives no pages for code (errno ${koffi.errno()})`);
      const free = (): void => void munmap(address, code.length);
      memcpy(address, code, code.length);
      if (mprotect(address, code.length, READ | EXECUTE) === FAILED) {
        const error = new Error(`the system refuses executable pages (errno ${koffi.errno()})`);
        free();
        throw error;
      }
      return { address, free };
    },
    writeCaller: (assembler) => assembler.write(general.jmp, [RCX]),
    askForHugePages: (address, bytes) => void madvise(address, bytes, HUGE_PAGES),
  };
}
