import type { BackendName } from 'tensel';

/** On a software adapter the suites take minutes, so `webgpu` has a run of its own: `npm run test:webgpu`. */
async function chosenBackends(): Promise<BackendName[]> {
  if (process.env.TENSEL_TEST_BACKEND !== 'webgpu') return ['reference', 'cpu'];
  const { hasGpu } = await import('./gpu.ts');
  if (!hasGpu) throw new Error('TENSEL_TEST_BACKEND is webgpu, but there is no adapter');
  return ['webgpu'];
}

/** Every shared suite runs on each of these. */
export const backends: BackendName[] = await chosenBackends();
