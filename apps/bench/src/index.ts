// `npm run bench -- [SECTION...]`. Each section runs in a process of its own, so that none warms or hinders another.
import { spawnSync } from 'node:child_process';

const sections: Record<string, () => Promise<void>> = {
  'one-thread': async () => (await import('./sections/models.ts')).benchModels(1),
  'two-threads': async () => (await import('./sections/models.ts')).benchModels(2),
  start: async () => (await import('./sections/start.ts')).benchStart(),
  sizes: async () => (await import('./sections/sizes.ts')).benchSizes(),
  pixels: async () => (await import('./sections/pixels.ts')).benchPixels(),
};

/** These need Chromium or a GPU, so they run only when they are named. */
const ON_REQUEST = ['browser', 'gpu'];

const [, script, ...named] = process.argv;
const chosen = named.length > 0 ? named : Object.keys(sections).filter((name) => !ON_REQUEST.includes(name));
const unknown = chosen.find((name) => !Object.hasOwn(sections, name));

if (unknown !== undefined) {
  console.error(`There is no section "${unknown}". Choose from: ${Object.keys(sections).join(', ')}.`);
  process.exitCode = 2;
} else if (chosen.length === 1) {
  await sections[chosen[0]]();
} else {
  for (const name of chosen) {
    if (spawnSync(process.execPath, [script, name], { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
  }
}
