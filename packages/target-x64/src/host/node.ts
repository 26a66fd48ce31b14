import { createRequire } from 'node:module';
import { openLinux } from '../systems/linux.ts';
import { type Koffi, openSystem, type Platform, type System } from '../systems/system.ts';
import { openWindows } from '../systems/windows.ts';

// Not a literal where it is required: bundlers would then insist on the optional package.
const KOFFI = 'koffi';

const PLATFORMS: Partial<Record<NodeJS.Platform, (koffi: Koffi) => Platform>> = {
  linux: openLinux,
  win32: openWindows,
};

function loadKoffi(): { koffi: Koffi; path: string } {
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

/** Throws, with the reason, where machine code cannot be used. */
export function openHostSystem(): System {
  const { platform, arch } = process;
  const openPlatform = arch === 'x64' && PLATFORMS[platform];
  if (!openPlatform) throw new Error(`it needs Linux or Windows on x64, and this is ${platform} on ${arch}`);
  if (typeof SharedArrayBuffer !== 'function') throw new Error('it needs SharedArrayBuffer');
  // It aborts the process when it collects one of the add-on's objects.
  if (/^(0|1\.[0-3])\./.test(process.versions.bun ?? '')) throw new Error('it needs Bun 1.4 or later');
  const { koffi, path } = loadKoffi();
  return openSystem(koffi, path, openPlatform(koffi));
}
