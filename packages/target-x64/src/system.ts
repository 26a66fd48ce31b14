// Pages of code, and calls into them, through the add-on koffi and the C library. Its constants are those of Linux.
import type { MachineCode } from '@tensel/backend-cpu/internal';
import { Assembler } from './assembler.ts';
import { general } from './forms.ts';
import { RCX } from './machine.ts';

/** What is used of koffi, whose own types a user may not have installed. */
export interface Koffi {
  load(path: null): { func(name: string, result: string, parameters: string[]): (...args: unknown[]) => number };
  proto(result: string, parameters: readonly string[]): unknown;
  decode(address: bigint, type: unknown): System['call'];
  address(array: Uint8Array): bigint;
  errno(): number;
}

export interface Pages {
  readonly address: number;
  free(): void;
}

export interface System {
  /** The pages are written first, and are no longer writable once they can run. */
  load(code: Uint8Array): Pages;
  /** Calls the function at `entry` with three unsigned words. */
  call(first: number, second: number, third: number, entry: number): number;
  /** A shared memory stays where it is when it grows. */
  addressOf(memory: WebAssembly.Memory): number;
  /** A hint, which the system may ignore. Pages of 2 MiB spare a first run thousands of faults, and later ones TLB misses. */
  askForHugePages(memory: WebAssembly.Memory): void;
  readonly forWorkers: MachineCode['caller'];
}

const [READ, WRITE, EXECUTE] = [1, 2, 4];
const PRIVATE_ANONYMOUS = 0x22;
const HUGE_PAGES = 14;
/** The engine sets this many addresses aside for a memory from the start. */
const LARGEST_MEMORY = 2 ** 32;
const FAILED = -1;
const CALL_TYPE = { result: 'uint32', parameters: ['uint32', 'uint32', 'uint32', 'uint64'] };

function pageLoader(koffi: Koffi): System['load'] {
  const library = koffi.load(null);
  const mmap = library.func('mmap', 'int64', ['uint64', 'size_t', 'int', 'int', 'int', 'int64']);
  const munmap = library.func('munmap', 'int', ['uint64', 'size_t']);
  const mprotect = library.func('mprotect', 'int', ['uint64', 'size_t', 'int']);
  const memcpy = library.func('memcpy', 'void', ['uint64', 'const uint8_t *', 'size_t']);
  return (code) => {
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
  };
}

/** `addon` is the path that koffi was loaded from. One page stays for good, so open this once. */
export function openSystem(koffi: Koffi, addon: string): System {
  const load = pageLoader(koffi);
  // Each function that koffi makes costs a kilobyte, so all calls go through one that jumps to its last argument.
  const assembler = new Assembler(32);
  assembler.write(general.jmp, [RCX]);
  const { address } = load(assembler.finish());
  const madvise = koffi.load(null).func('madvise', 'int', ['uint64', 'size_t', 'int']);
  const addressOf: System['addressOf'] = ({ buffer }) => Number(koffi.address(new Uint8Array(buffer)));
  return {
    load,
    call: koffi.decode(BigInt(address), koffi.proto(CALL_TYPE.result, CALL_TYPE.parameters)),
    addressOf,
    askForHugePages: (memory) => void madvise(addressOf(memory), LARGEST_MEMORY, HUGE_PAGES),
    forWorkers: { addon, address, ...CALL_TYPE },
  };
}
