// For Tensel's own packages. Nothing here is promised to stay.
export { formatOf } from './format.ts';
export { readGraph } from './load.ts';
export { readBytes } from './source.ts';
