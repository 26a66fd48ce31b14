import { availableLevels } from '../src/internal.ts';

export const isLinuxOnX64 = process.platform === 'linux' && process.arch === 'x64';

/** Those that this processor runs, the best first. */
export const levels = isLinuxOnX64 ? availableLevels() : [];
