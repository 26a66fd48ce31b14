// Pages of code, and calls into them, through the add-on koffi.
import type { MachineCode } from '@tensel/backend-cpu/internal';
import { Assembler } from '../assembler.ts';

/** What is used of koffi, whose own types a user may not have installed. */
export interface Koffi {
  load(path: string | null): {
    func(name: string, result: string, parameters: string[]): (...args: unknown[]) => number;
  };
  proto(result: string, parameters: readonly string[]): unknown;
  decode(address: bigint, type: unknown): System['call'];
  address(array: Uint8Array): bigint;
  errno(): number;
}

export interface Pages {
  readonly address: number;
  free(): void;
}

/** What differs between operating systems. */
export interface Platform {
  /** The pages are written first, and are no longer writable once they can run. */
  load(code: Uint8Array): Pages;
  /** Writes a function of the system's convention that calls its last argument with the three others, as System V does. */
  writeCaller(assembler: Assembler): void;
  askForHugePages?(address: number, bytes: number): void;
}

export interface System extends Pick<Platform, 'load'> {
  /** Calls the function at `entry` with three unsigned words. */
  call(first: number, second: number, third: number, entry: number): number;
  /** A shared memory stays where it is when it grows. */
  addressOf(memory: WebAssembly.Memory): number;
  /** A hint, which the system may ignore. Pages of 2 MiB spare a first run thousands of faults. */
  askForHugePages(memory: WebAssembly.Memory): void;
  readonly forWorkers: MachineCode['caller'];
}

/** The engine sets this many addresses aside for a memory from the start. */
const LARGEST_MEMORY = 2 ** 32;
const CALL_TYPE = { result: 'uint32', parameters: ['uint32', 'uint32', 'uint32', 'uint64'] };

/** `addon` is the path that koffi was loaded from. One page stays for good, so open this once. */
export function openSystem(koffi: Koffi, addon: string, { load, writeCaller, askForHugePages }: Platform): System {
  // Each function that koffi makes costs a kilobyte, so all calls go through one.
  const assembler = new Assembler(32);
  writeCaller(assembler);
  const { address } = load(assembler.finish());
  const addressOf: System['addressOf'] = ({ buffer }) => Number(koffi.address(new Uint8Array(buffer)));
  return {
    load,
    call: koffi.decode(BigInt(address), koffi.proto(CALL_TYPE.result, CALL_TYPE.parameters)),
    addressOf,
    askForHugePages: (memory) => askForHugePages?.(addressOf(memory), LARGEST_MEMORY),
    forWorkers: { addon, address, ...CALL_TYPE },
  };
}
