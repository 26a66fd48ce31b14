import { createRequire } from 'node:module';
import type { Koffi } from '../system.ts';

// Not a literal where it is required: bundlers would then insist on the optional package.
const KOFFI = 'koffi';

/** Throws, with the reason, where machine code cannot be used. */
export function loadKoffi(): { koffi: Koffi; path: string } {
  const { platform, arch } = process;
  if (platform !== 'linux' || arch !== 'x64')
    throw new Error(`it needs Linux on x64, and this is ${platform} on ${arch}`);
  if (typeof SharedArrayBuffer !== 'function') throw new Error('it needs SharedArrayBuffer');
  let require: NodeJS.Require;
  let path: string;
  try {
    require = createRequire(import.meta.url);
    path = require.resolve(KOFFI);
  } catch (cause) {
    throw new Error('the optional package koffi is not installed, or a bundle has left it behind', { cause });
  }
  try {
    return { koffi: require(path), path };
  } catch (cause) {
    throw new Error(`the add-on koffi does not load: ${(cause as Error).message.split('\n')[0]}`, { cause });
  }
}
