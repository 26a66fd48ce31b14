// For Tensel's own packages. Nothing here is promised to stay.

export { LOAD_OPTIONS, readGraph } from './load.ts';
export { outlineOf } from './outline.ts';
export { readBytes } from './source.ts';
