import { backends } from '@tensel/testing/backends';

/** For real models, on which `reference` takes too long: `cpu`, or `webgpu` in its own run. */
export const fastBackend = backends.at(-1);
