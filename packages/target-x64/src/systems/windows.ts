import { indicesTo } from '@tensel/ops/internal';
import type { Assembler } from '../assembler.ts';
import { general } from '../forms.ts';
import { fixedRegister, Memory, RCX, RDI, RDX, RSI, RSP } from '../machine.ts';
import type { Koffi, Platform } from './system.ts';

const [COMMIT_AND_RESERVE, RELEASE] = [0x3000, 0x8000];
const [READ_WRITE, EXECUTE_READ] = [0x04, 0x20];
const THIS_PROCESS = -1;

const [R8, R9] = [8, 9].map((number) => fixedRegister('general', number));
/** Windows expects a call to keep the low 16 bytes of these, and RDI and RSI. System V keeps none of them. */
const KEPT_VECTORS = indicesTo(10).map((index) => fixedRegister('vector', 6 + index));
const KEPT_BYTES = 16;
/** With the return address and two pushes, a multiple of 16. */
const FRAME_BYTES = KEPT_VECTORS.length * KEPT_BYTES + 8;

/**
 * It does without AVX, since `cpuid` is called through it too. A kernel's frame needs no probing, since koffi commits
 * all of the stack that it calls on.
 */
export function writeWindowsCaller(assembler: Assembler): void {
  const slots = KEPT_VECTORS.map((register, index) => ({ register, slot: new Memory(RSP, index * KEPT_BYTES) }));
  for (const register of [RDI, RSI]) assembler.write(general.push, [register]);
  assembler.write(general.sub_wide, [RSP], { immediate: FRAME_BYTES });
  for (const { register, slot } of slots) assembler.write(general.movups_store, [slot, register]);
  assembler.write(general.mov, [RDI, RCX]);
  assembler.write(general.mov, [RSI, RDX]);
  assembler.write(general.mov, [RDX, R8]);
  assembler.write(general.call, [R9]);
  for (const { register, slot } of slots) assembler.write(general.movups, [register, slot]);
  assembler.write(general.sub_wide, [RSP], { immediate: -FRAME_BYTES });
  for (const register of [RSI, RDI]) assembler.write(general.pop, [register]);
  assembler.write(general.ret, []);
}

export function openWindows(koffi: Koffi): Platform {
  const kernel = koffi.load('kernel32.dll');
  const allocate = kernel.func('VirtualAlloc', 'uint64', ['uint64', 'size_t', 'uint32', 'uint32']);
  const release = kernel.func('VirtualFree', 'int', ['uint64', 'size_t', 'uint32']);
  const protect = kernel.func('VirtualProtect', 'int', ['uint64', 'size_t', 'uint32', 'uint32 *']);
  const copy = kernel.func('RtlMoveMemory', 'void', ['uint64', 'const uint8_t *', 'size_t']);
  const flush = kernel.func('FlushInstructionCache', 'int', ['int64', 'uint64', 'size_t']);
  const lastError = kernel.func('GetLastError', 'uint32', []);
  return {
    load(code) {
      const address = Number(allocate(0, code.length, COMMIT_AND_RESERVE, READ_WRITE));
      if (address === 0) throw new Error(`the system gives no pages for code (error ${lastError()})`);
      const free = (): void => void release(address, 0, RELEASE);
      copy(address, code, code.length);
      if (!protect(address, code.length, EXECUTE_READ, new Uint32Array(1))) {
        const error = new Error(`the system refuses executable pages (error ${lastError()})`);
        free();
        throw error;
      }
      flush(THIS_PROCESS, address, code.length);
      return { address, free };
    },
    writeCaller: writeWindowsCaller,
  };
}
