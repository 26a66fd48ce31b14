// `npm run bench -- [SECTION...]`. Each section runs in a process of its own, so that none warms or hinders another.
import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';

const sections: Record<string, () => Promise<void>> = {
  'one-thread': async () => (await import('./sections/models.ts')).benchModels(1),
  'two-threads': async () => (await import('./sections/models.ts')).benchModels(2),
  // Other work leaves the two threads one core between them.
  busy: async () => (await import('./sections/models.ts')).benchModels(2, availableParallelism() - 1),
  native: async () => (await import('./sections/native.ts')).benchNativeVision(),
  'native-models': async () => (await import('./sections/native.ts')).benchNativeModels(),
  transformers: async () => (await import('./sections/transformers.ts')).benchTransformers(),
  'quantized-speed': async () => (await import('./sections/quantized.ts')).benchQuantizedSpeed(),
  'quantized-memory': async () =>
    (await import('./sections/memory.ts')).benchMemory((await import('./sections/quantized.ts')).QUANTIZED_MODELS),
  'quantized-large': async () => (await import('./sections/large.ts')).benchLarge(),
  library: async () => (await import('./sections/library.ts')).benchLibrary(),
  cache: async () => (await import('./sections/cache.ts')).benchCache(),
  iterations: async () => (await import('./sections/iterations.ts')).benchIterations(),
  forest: async () => (await import('./sections/forest.ts')).benchForest(),
  agreement: async () => (await import('./sections/agreement.ts')).benchAgreement('cpu'),
  layers: async () => (await import('./sections/layers.ts')).benchLayers(),
  start: async () => (await import('./sections/start.ts')).benchStart(),
  sizes: async () => (await import('./sections/sizes.ts')).benchSizes(),
  size: async () => (await import('./sections/size.ts')).benchSize(),
  memory: async () => (await import('./sections/memory.ts')).benchMemory(),
  page: async () => (await import('./sections/page.ts')).benchPage(),
  stalls: async () => (await import('./sections/page.ts')).benchStalls(),
  zoo: async () => (await import('./sections/zoo.ts')).benchZoo(),
  tflite: async () => (await import('./sections/tflite.ts')).benchTflite(),
  endurance: async () => (await import('./sections/endurance.ts')).benchEndurance(),
  browser: async () => (await import('./sections/browser.ts')).benchBrowser(),
  gpu: async () => (await import('./sections/gpu.ts')).benchGpu(),
  'gpu-transformers': async () => (await import('./sections/gpu-transformers.ts')).benchGpuTransformers(),
  'gpu-agreement': async () => (await import('./sections/agreement.ts')).benchAgreement('webgpu'),
  pixels: async () => (await import('./sections/pixels.ts')).benchPixels(),
  chart: async () => (await import('./sections/chart.ts')).printChart(),
};

/** These need Chromium, a GPU or earlier output, so they run only when they are named. */
const ON_REQUEST = ['browser', 'gpu', 'gpu-transformers', 'gpu-agreement', 'chart'];
const NEED_DATA = [
  'library',
  'native-models',
  'transformers',
  'cache',
  'agreement',
  'memory',
  'page',
  'stalls',
  'zoo',
  'tflite',
  'quantized-speed',
  'quantized-memory',
];

/** The name `quantized` stands for these. */
const QUANTIZED = Object.keys(sections).filter((name) => name.startsWith('quantized-'));

function defaultSections(): string[] {
  const hasData = process.env.TENSEL_TEST_DATA !== undefined;
  if (!hasData) console.error(`Without TENSEL_TEST_DATA, UltraFace and the sections ${NEED_DATA} are left out.`);
  return Object.keys(sections).filter((name) => !ON_REQUEST.includes(name) && (hasData || !NEED_DATA.includes(name)));
}

const [, script, ...named] = process.argv;
const chosen =
  named.length > 0 ? named.flatMap((name) => (name === 'quantized' ? QUANTIZED : name)) : defaultSections();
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
