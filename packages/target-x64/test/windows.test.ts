// The caller for Windows is plain machine code, so Linux can run it under a function that plays Windows' part.
import { expect, test } from 'vitest';
import { Assembler } from '../src/assembler.ts';
import { general, vector } from '../src/forms.ts';
import { openHostSystem } from '../src/host/node.ts';
import { fixedRegister, RAX, RCX, RDI, RDX, RSI, RSP } from '../src/machine.ts';
import { writeWindowsCaller } from '../src/systems/windows.ts';
import { isLinuxOnX64 } from './levels.ts';

const [R8, R9] = [8, 9].map((number) => fixedRegister('general', number));
const KEPT_VECTORS = Array.from({ length: 10 }, (_, index) => fixedRegister('vector', 6 + index));
const QUAD = { bytes: 16 };
const MARK = 1000;

/** Gives `100 a + 10 b + c` plus how far its stack is from alignment, and overwrites all that System V lets it. */
function writeKernel(assembler) {
  assembler.write(general.mov, [RAX, RSP]);
  assembler.write(general.add_constant, [RAX], { immediate: 8 });
  assembler.write(general.and_constant, [RAX], { immediate: 15 });
  for (const [register, immediate] of [
    [RDI, 100],
    [RSI, 10],
    [RDX, 1],
  ]) {
    assembler.write(general.imul_constant, [register, register], { immediate });
    assembler.write(general.add, [RAX, register]);
  }
  for (const register of KEPT_VECTORS) assembler.write(vector.vpxor, [register, register, register]);
  assembler.write(general.ret, []);
}

/** Marks the registers that Windows keeps, calls with 1, 2 and 3, and adds those registers to the result. */
function writeWindows(assembler, caller, kernel) {
  const places = [caller, kernel].map((address) => {
    const place = assembler.reserveConstant();
    assembler.setAddress(place, address);
    return place;
  });
  for (const [register, immediate] of [RCX, RDX, R8].map((each, index) => [each, index + 1])) {
    assembler.write(general.mov_constant, [register], { immediate });
  }
  for (const register of [RDI, RSI]) assembler.write(general.mov_constant, [register], { immediate: MARK });
  for (const register of KEPT_VECTORS) assembler.write(vector.vmovd, [register, RDI], QUAD);
  assembler.write(general.mov_wide, [R9, places[1]]);
  assembler.write(general.sub_wide, [RSP], { immediate: 40 });
  assembler.write(general.call, [places[0]]);
  assembler.write(general.sub_wide, [RSP], { immediate: -40 });
  for (const register of [RDI, RSI]) assembler.write(general.add, [RAX, register]);
  for (const register of KEPT_VECTORS) {
    assembler.write(vector.vmovd_store, [RCX, register], QUAD);
    assembler.write(general.add, [RAX, RCX]);
  }
  assembler.write(general.ret, []);
}

test.runIf(isLinuxOnX64)('the caller for Windows passes the arguments on, and keeps what Windows expects', () => {
  const system = openHostSystem();
  const load = (write, ...addresses) => {
    const assembler = new Assembler(32);
    write(assembler, ...addresses);
    return system.load(assembler.finish());
  };
  const called = [load(writeWindowsCaller), load(writeKernel)];
  const windows = load(writeWindows, ...called.map(({ address }) => address));
  expect(system.call(0, 0, 0, windows.address)).toBe(12 * MARK + 123);
  for (const pages of [windows, ...called]) pages.free();
});
