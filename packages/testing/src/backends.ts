import type { BackendName } from 'tensel';

/** Every shared suite runs on each of these. */
export const backends: BackendName[] = ['reference', 'cpu'];
